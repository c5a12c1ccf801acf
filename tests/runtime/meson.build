runtime_test = executable(
  'runtime_test',
  'attempt_test.cpp',
  'blocking_test.cpp',
  'broadcast_test.cpp',
  'cancellation_test.cpp',
  'channel_test.cpp',
  'condition_test.cpp',
  'core_count_test.cpp',
  'event_test.cpp',
  'foreign_test.cpp',
  'fork_join_test.cpp',
  'format_test.cpp',
  'generator_test.cpp',
  'lanes_test.cpp',
  'log_test.cpp',
  'loops_test.cpp',
  'memory_test.cpp',
  'mutex_test.cpp',
  'pool_test.cpp',
  'promise_test.cpp',
  'rate_limiter_test.cpp',
  'retry_test.cpp',
  'scheduler_test.cpp',
  'scope_lifetime_test.cpp',
  'scope_test.cpp',
  'semaphore_test.cpp',
  'shared_mutex_test.cpp',
  'simulate_test.cpp',
  'stop_token_test.cpp',
  'task_local_test.cpp',
  'task_test.cpp',
  'threads_test.cpp',
  'ticker_test.cpp',
  'timeout_test.cpp',
  'timer_wheel_test.cpp',
  'unwinding_test.cpp',
  'when_test.cpp',
  dependencies: test_dep,
  include_directories: '../../runtime/src',
  # attempt_test.cpp counts what is thrown.
  link_args: [
    '-Wl,--wrap=__cxa_throw',
    '-Wl,--wrap=_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE',
  ],
)

foreach backend : ['uring', 'epoll']
  test(
    'runtime-' + backend,
    runtime_test,
    env: backends[backend],
    suite: ['runtime', 'runtime-' + backend],
    timeout: 300,
  )
endforeach

test(
  'dlopen',
  executable('dlopen_host', 'dlopen/host.cpp', dependencies: cpp.find_library('dl', required: false)),
  args: shared_module('dlopen_plugin', 'dlopen/plugin.cpp', dependencies: leat_dep),
  suite: 'runtime',
)
