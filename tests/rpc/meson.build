rpc_test = executable(
  'rpc_test',
  'call_test.cpp',
  'fixture.cpp',
  'flow_test.cpp',
  'patience_test.cpp',
  'socket_test.cpp',
  'wire_test.cpp',
  dependencies: [test_dep, rpc_dep],
)
foreach name : ['uring', 'epoll']
  test('rpc-' + name, rpc_test, args: '--test-suite-exclude=neovim', env: backends[name],
       suite: 'rpc', timeout: 120)
  test('rpc-neovim-' + name, rpc_test, args: '--test-suite=neovim', env: backends[name],
       suite: 'rpc', timeout: 120)
endforeach
