http_test = executable(
  'http_test',
  'client_test.cpp',
  'client_wire_test.cpp',
  'departure_test.cpp',
  'files_test.cpp',
  'framing_test.cpp',
  'handler_test.cpp',
  'limits_test.cpp',
  'middleware_test.cpp',
  'proxy_test.cpp',
  'socket_test.cpp',
  'talk.cpp',
  'values_test.cpp',
  'web.cpp',
  dependencies: [test_dep, http_dep],
)
test('http', http_test, args: '--test-suite-exclude=http sockets', suite: 'http')
foreach name, environment : backends
  test('http-' + name, http_test, args: '--test-suite=http sockets', env: environment,
       suite: 'http', timeout: 120)
endforeach

if tls_dep.found()
  http_nginx_test = executable(
    'http_nginx_test',
    'nginx.cpp',
    'nginx_test.cpp',
    '../tls/certificates.cpp',
    dependencies: [test_dep, http_dep, tls_dep, openssl_dep],
    override_options: as_one_unit,
  )
  foreach name : ['uring', 'epoll']
    test('http-nginx-' + name, http_nginx_test, env: backends[name], suite: 'http', timeout: 120)
  endforeach
endif
