# Nothing in main.cpp is timed, and CLI11 is slow to optimise.
tuning_main = static_library('tuning-main', 'main.cpp', dependencies: [cli11_dep, leat_dep],
                             override_options: ['optimization=0'])

executable(
  'tuning',
  'backend.cpp',
  'database.cpp',
  'experiment.cpp',
  'postgres.cpp',
  'scenarios.cpp',
  'sockets.cpp',
  'tables.cpp',
  'threads.cpp',
  'worlds/fixed_pool.cpp',
  'worlds/service.cpp',
  'worlds/staged.cpp',
  'worlds/survey.cpp',
  'worlds/world.cpp',
  link_whole: tuning_main,
  dependencies: [leat_dep, postgres_dep, dependency('sqlite3')],
)
