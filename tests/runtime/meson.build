runtime_test = executable(
  'runtime_test',
  'condition_test.cpp',
  'event_test.cpp',
  'mutex_test.cpp',
  'overview_test.cpp',
  'pool_test.cpp',
  'promise_test.cpp',
  'rate_limiter_test.cpp',
  'semaphore_test.cpp',
  'ticker_test.cpp',
  dependencies: test_dep,
)
test('runtime', runtime_test, suite: 'runtime')
