# The system's comes first, since no other sees the modules that are installed as packages.
example_python = find_program('/usr/bin/python3', 'python3')
backend_probe = executable('backend_probe', 'backend_probe.cpp', dependencies: test_dep)

foreach name, program : examples
  foreach backend : ['uring', 'epoll']
    test(
      '@0@-@1@'.format(name, backend),
      name == 'orders' ? with_postgres : example_python,
      args: [name == 'orders' ? example_python.full_path() : [], '-B',
             files(name + '_test.py'), program],
      env: backends[backend] + ['SANITIZERS=@0@'.format(get_option('b_sanitize'))],
      depends: [backend_probe, name == 'rpc_server' ? rpc_client_example : []],
      suite: 'examples',
      timeout: 120,
    )
  endforeach
endforeach

test('embedding', embedding_example, suite: 'examples')
test('virtual_time_test', virtual_time_test_example, suite: 'examples')
