diagnostics_test = executable(
  'diagnostics_test',
  'dump_test.cpp',
  'stall_test.cpp',
  'stats_test.cpp',
  'wrong_loop_test.cpp',
  dependencies: test_dep,
  include_directories: '../../runtime/src',
)
foreach backend : ['uring', 'epoll']
  test(
    'diagnostics-' + backend,
    diagnostics_test,
    args: '--test-suite-exclude=no sink',
    env: backends[backend],
    suite: 'diagnostics',
    timeout: 120,
  )
endforeach
test('diagnostics-no-sink', diagnostics_test, args: '--test-suite=no sink', suite: 'diagnostics')
