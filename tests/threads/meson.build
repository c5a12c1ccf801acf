threads_test = executable(
  'threads_test',
  'channel_test.cpp',
  'lifetime_test.cpp',
  'revocation_test.cpp',
  'runtime_test.cpp',
  'stage_test.cpp',
  'tree_test.cpp',
  'work_deque_test.cpp',
  include_directories: '../../runtime/src',
  dependencies: test_dep,
  override_options: as_one_unit,
)
foreach backend : ['uring', 'epoll']
  test('threads-' + backend, threads_test, env: backends[backend], suite: 'threads', timeout: 120)
endforeach

# The simulation's random programs, on three real loops.
foreach backend : ['auto', 'epoll']
  test(
    'random-programs-' + backend,
    simulation,
    args: ['0', '600', '3'],
    env: {'LEAT_BACKEND': backend},
    suite: 'threads',
    timeout: 120,
  )
endforeach
