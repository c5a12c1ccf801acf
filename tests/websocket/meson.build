websocket_test = executable(
  'websocket_test',
  'closing_test.cpp',
  'handshake_test.cpp',
  'limits_test.cpp',
  'messages_test.cpp',
  'site.cpp',
  'socket_test.cpp',
  tls_dep.found() ? '../tls/certificates.cpp' : [],
  cpp_args: [
    # The system's Python comes first, since no other sees modules that were installed as packages.
    '-DPYTHON="@0@"'.format(find_program('/usr/bin/python3', 'python3').full_path()),
    '-DECHO_SERVER="@0@"'.format(meson.current_source_dir() / 'echo_server.py'),
    tls_dep.found() ? '-DHAS_TLS' : [],
  ],
  dependencies: [test_dep, websocket_dep, tls_dep.found() ? [tls_dep, openssl_dep] : []],
)
test('websocket', websocket_test, args: '--test-suite-exclude=sockets', suite: 'websocket')
foreach name : ['uring', 'epoll']
  test('websocket-' + name, websocket_test, args: '--test-suite=sockets',
       env: backends[name], suite: 'websocket', timeout: 120)
endforeach
