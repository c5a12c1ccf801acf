seccomp_dep = dependency('libseccomp', required: false, include_type: 'system')
if seccomp_dep.found()
  confined = executable('confined', 'confined.cpp', dependencies: seccomp_dep)
  foreach name, program : {'runtime': runtime_test, 'io': io_test, 'stages': stages_loops_test}
    foreach how : ['nobody', 'filtered']
      test('@0@-@1@'.format(name, how), confined, args: [how, program], env: 'LEAT_BACKEND=auto',
           suite: 'confined', timeout: 300)
    endforeach
  endforeach
endif

# The linker can redirect only the calls that it links, and so none of a shared library's.
# Under TSan, `operator new` cannot be replaced.
if get_option('default_library') != 'static' or get_option('b_sanitize') == 'thread'
  subdir_done()
endif

faults_link_args = []
foreach name : [
  '_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE',
  'accept4', 'epoll_create1', 'epoll_ctl', 'epoll_wait', 'eventfd', 'fcntl64', 'fsync',
  'io_uring_queue_init_params', 'malloc', 'open64', 'pipe2', 'poll', 'preadv64v2', 'pwritev64v2',
  'recv', 'recvmsg', 'send', 'sendfile64', 'sendmsg', 'socket', 'socketpair', 'syscall',
]
  faults_link_args += '-Wl,--wrap=' + name
endforeach

faults_sources = files(
  'reader_test.cpp',
  'refuse_each.cpp',
  'shortage.cpp',
  'shortage_test.cpp',
  'transfer_test.cpp',
  'turbulence.cpp',
)
if http_dep.found()
  faults_sources += files('http_test.cpp')
endif
if rpc_dep.found()
  faults_sources += files('rpc_test.cpp')
endif
faults_test = executable(
  'faults_test',
  faults_sources,
  dependencies: [test_dep, uring_dep, http_dep, rpc_dep],
  link_args: faults_link_args,
)
foreach name, environment : backends
  test('faults-' + name, faults_test, env: environment, suite: 'faults', timeout: 120)
endforeach
