tls_test = executable(
  'tls_test',
  'certificates.cpp',
  'closing_test.cpp',
  'files_test.cpp',
  'fixture.cpp',
  'handshake_test.cpp',
  'interop_test.cpp',
  'plain_openssl_test.cpp',
  'socket_test.cpp',
  'stream_test.cpp',
  http_dep.found() ? 'http_test.cpp' : [],
  rpc_dep.found() ? 'rpc_test.cpp' : [],
  dependencies: [test_dep, tls_dep, openssl_dep, http_dep, rpc_dep],
  override_options: as_one_unit,
)
foreach name : ['uring', 'epoll']
  test('tls-' + name, tls_test, env: backends[name], suite: 'tls', timeout: 120)
endforeach
