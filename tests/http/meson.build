http_test = executable(
  'http_test',
  'files_test.cpp',
  'framing_test.cpp',
  'handler_test.cpp',
  'limits_test.cpp',
  'socket_test.cpp',
  'talk.cpp',
  dependencies: [test_dep, http_dep],
)
test('http', http_test, args: '--test-suite-exclude=http sockets', suite: 'http')
foreach name, environment : backends
  test('http-' + name, http_test, args: '--test-suite=http sockets', env: environment,
       suite: 'http', timeout: 120)
endforeach
