http_test = executable(
  'http_test',
  'client_test.cpp',
  'client_wire_test.cpp',
  'departure_test.cpp',
  'files_test.cpp',
  'frames.cpp',
  'framing_test.cpp',
  'handler_test.cpp',
  'http2_client_test.cpp',
  'http2_server_test.cpp',
  'limits_test.cpp',
  'middleware_test.cpp',
  'proxy_test.cpp',
  'socket_test.cpp',
  'talk.cpp',
  'values_test.cpp',
  'web.cpp',
  dependencies: [test_dep, http_dep, nghttp2_dep],
)
test('http', http_test, args: '--test-suite-exclude=http sockets', suite: 'http')
foreach name, environment : backends
  test('http-' + name, http_test, args: '--test-suite=http sockets', env: environment,
       suite: 'http', timeout: 120)
endforeach

if tls_dep.found()
  http_peers_test = executable(
    'http_peers_test',
    'other_clients_test.cpp',
    'other_servers_test.cpp',
    'servers.cpp',
    '../tls/certificates.cpp',
    cpp_args: '-DH2_CLIENT="@0@"'.format(meson.current_source_dir() / 'h2_client.py'),
    dependencies: [test_dep, http_dep, tls_dep, openssl_dep],
    override_options: as_one_unit,
  )
  foreach name : ['uring', 'epoll']
    test('http-peers-' + name, http_peers_test, env: backends[name], suite: 'http', timeout: 120)
  endforeach
endif
