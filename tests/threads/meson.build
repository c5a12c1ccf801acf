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
