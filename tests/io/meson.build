io_test = executable(
  'io_test',
  'address_test.cpp',
  'any_stream_test.cpp',
  'closing_test.cpp',
  'command_test.cpp',
  'driver_test.cpp',
  'file_test.cpp',
  'lines_test.cpp',
  'log_test.cpp',
  'process_test.cpp',
  'reader_test.cpp',
  'run_main_test.cpp',
  'run_test.cpp',
  'serve_test.cpp',
  'socket_test.cpp',
  'tcp_test.cpp',
  'writer_test.cpp',
  dependencies: test_dep,
)
foreach name, environment : backends
  test('io-' + name, io_test, env: environment, suite: 'io', timeout: 120)
endforeach
