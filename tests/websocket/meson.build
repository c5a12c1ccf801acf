websocket_test = executable(
  'websocket_test',
  'closing_test.cpp',
  'handshake_test.cpp',
  'limits_test.cpp',
  'messages_test.cpp',
  'site.cpp',
  'socket_test.cpp',
  tls_dep.found() ? '../tls/certificates.cpp' : [],
  cpp_args: tls_dep.found() ? '-DHAS_TLS' : [],
  dependencies: [test_dep, websocket_dep, tls_dep.found() ? [tls_dep, openssl_dep] : []],
)
test('websocket', websocket_test, args: '--test-suite-exclude=sockets', suite: 'websocket')

# The system's Python comes first, since no other sees the modules that are installed as packages.
websocket_peer = [
  'PYTHON=' + find_program('/usr/bin/python3', 'python3').full_path(),
  'ECHO_SERVER=' + meson.current_source_dir() / 'echo_server.py',
]
foreach name : ['uring', 'epoll']
  test('websocket-' + name, websocket_test, args: '--test-suite=sockets',
       env: backends[name] + websocket_peer, suite: 'websocket', timeout: 120)
endforeach
