doctest_dep = declare_dependency(
  dependencies: dependency('doctest', include_type: 'system'),
  compile_args: '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS',
)

# What every test program is built with: leat, doctest, main, and the headers in support/.
test_dep = declare_dependency(
  include_directories: '.',
  link_with: static_library('test-main', 'main.cpp', dependencies: [doctest_dep, leat_dep]),
  dependencies: [doctest_dep, leat_dep],
)

# A program that does I/O is registered once for each of these.
backends = {
  'uring': ['LEAT_BACKEND=uring'],
  'uring-old': ['LEAT_BACKEND=uring', 'LEAT_TEST_OLD_URING=1'],
  'epoll': ['LEAT_BACKEND=epoll'],
}

subdir('runtime')
subdir('io')
subdir('stages')
subdir('simulation')
subdir('threads')
subdir('faults')
subdir('fuzz')
subdir('diagnostics')
subdir('compile_fail')
subdir('install')

foreach part, part_dep : {
  'http': http_dep,
  'rpc': rpc_dep,
  'terminal': terminal_dep,
  'tls': tls_dep,
  'redis': redis_dep,
}
  if part_dep.found()
    subdir(part)
  endif
endforeach

if get_option('examples')
  subdir('examples')
endif
