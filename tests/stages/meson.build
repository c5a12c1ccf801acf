subdir('tuning')

# On virtual time.
stages_test = executable(
  'stages_test',
  'batch_test.cpp',
  'bytes_test.cpp',
  'call_test.cpp',
  'callback_test.cpp',
  'clog_scan_test.cpp',
  'cycle_test.cpp',
  'deadline_test.cpp',
  'descriptor_limit_test.cpp',
  'error_test.cpp',
  'guarded_test.cpp',
  'inject_test.cpp',
  'key_test.cpp',
  'one_thread_rule_test.cpp',
  'order_test.cpp',
  'overload_test.cpp',
  'per_worker_test.cpp',
  'pipeline_test.cpp',
  'quick_test.cpp',
  'report_test.cpp',
  'retry_test.cpp',
  'shed_test.cpp',
  'supervisor_test.cpp',
  tuning_test_sources,
  include_directories: '../../stages/src',
  dependencies: test_dep,
)
promtool = find_program('promtool', required: false)
test(
  'stages',
  stages_test,
  env: promtool.found() ? {'PROMTOOL': promtool.full_path()} : {},
  suite: 'stages',
  timeout: 120,
)

# The linker can wrap only the calls that it links, so this takes the layers' static libraries.
stages_cost_test = executable(
  'stages_cost_test',
  'cost_test.cpp',
  link_with: [stages_lib, io_lib, runtime_lib],
  link_args: [
    '-Wl,--wrap=_Znwm',
    '-Wl,--wrap=__cxa_allocate_exception',
    '-Wl,--wrap=_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE',
  ],
  dependencies: test_dep,
)
test('stages-cost', stages_cost_test, suite: 'stages')

stages_loops_test = executable(
  'stages_loops_test',
  'resources_test.cpp',
  'slices_test.cpp',
  'task_local_test.cpp',
  'threads_test.cpp',
  dependencies: test_dep,
)
foreach backend : ['uring', 'epoll']
  test(
    'stages-' + backend,
    stages_loops_test,
    env: backends[backend],
    suite: ['stages', 'threads'],
    timeout: 120,
  )
endforeach
