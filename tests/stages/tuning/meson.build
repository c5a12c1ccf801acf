benchmark = '../../../benchmarks/tuning'

tuning_test_sources = files(
  benchmark / 'backend.cpp',
  benchmark / 'experiment.cpp',
  benchmark / 'scenarios.cpp',
  'backends_test.cpp',
  'ceiling_test.cpp',
  'trouble_test.cpp',
)

worlds_test = executable(
  'worlds_test',
  benchmark / 'worlds/fixed_pool.cpp',
  benchmark / 'worlds/service.cpp',
  benchmark / 'worlds/staged.cpp',
  benchmark / 'worlds/survey.cpp',
  benchmark / 'worlds/world.cpp',
  'worlds_test.cpp',
  # Unoptimised, a world takes seconds.
  cpp_args: '-DWORLD_COUNT=' + (get_option('optimization') == '0' ? '4' : '150'),
  dependencies: test_dep,
)
test('worlds', worlds_test, suite: 'worlds', timeout: 300)
