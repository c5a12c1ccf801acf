io_test = executable(
  'io_test',
  'tcp_test.cpp',
  dependencies: test_dep,
)
foreach name, environment : backends
  test('io-' + name, io_test, env: environment, suite: 'io', timeout: 120)
endforeach
