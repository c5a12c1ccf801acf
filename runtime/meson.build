runtime_headers_dep = declare_dependency(
  include_directories: 'include',
  dependencies: [fmt_dep, threads_dep],
)

runtime_lib = static_library(
  'leat-runtime',
  'src/channel.cpp',
  'src/cluster.cpp',
  'src/condition.cpp',
  'src/error.cpp',
  'src/event.cpp',
  'src/fiber.cpp',
  'src/frame_pool.cpp',
  'src/group.cpp',
  'src/inbox.cpp',
  'src/lock.cpp',
  'src/log.cpp',
  'src/loop.cpp',
  'src/parker.cpp',
  'src/promise_state.cpp',
  'src/rate_limiter.cpp',
  'src/scheduler.cpp',
  'src/scope.cpp',
  'src/semaphore.cpp',
  'src/simulation.cpp',
  'src/task_tree.cpp',
  'src/text.cpp',
  'src/thread_pool.cpp',
  'src/thread_work.cpp',
  'src/ticker.cpp',
  'src/time.cpp',
  'src/timer_wheel.cpp',
  'src/traveller.cpp',
  'src/wait_list.cpp',
  dependencies: runtime_headers_dep,
)

install_subdir('include/leat', install_dir: get_option('includedir'))
