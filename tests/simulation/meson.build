simulation = executable(
  'simulation',
  'broadcast.cpp',
  'control.cpp',
  'graph.cpp',
  'items.cpp',
  'lifetimes.cpp',
  'locks.cpp',
  'main.cpp',
  'recovery.cpp',
  'world.cpp',
  dependencies: leat_dep,
  override_options: as_one_unit,
)
test('simulation', simulation, args: ['0', '3000'], suite: 'simulation', timeout: 120)
