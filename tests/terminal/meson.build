console = executable('console', 'console.cpp', dependencies: terminal_dep)
# With no name, this is the Python that meson runs on, which sees the system's packages.
emulator = import('python').find_installation(modules: ['pyte'], required: false, disabler: true)
foreach name : ['auto', 'epoll']
  test('terminal-' + name, emulator, args: ['-B', files('terminal_test.py'), console],
       env: {'LEAT_BACKEND': name}, suite: 'terminal', timeout: 120)
endforeach
