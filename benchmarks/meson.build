# `./dev bench` builds and runs these; docs/performance.md says how to add one.

# Nothing in the harness is timed, and CLI11 is slow to optimise.
harness = static_library('harness', 'harness/harness.cpp', dependencies: [cli11_dep, fmt_dep],
                         override_options: ['optimization=0'])
harness_dep = declare_dependency(link_with: harness, include_directories: 'harness',
                                 dependencies: threads_dep)

executable(
  'bench_leat',
  'leat/channels.cpp',
  'leat/echo.cpp',
  'leat/files.cpp',
  'leat/fork_join.cpp',
  'leat/pipeline.cpp',
  'leat/tasks.cpp',
  'leat/threads.cpp',
  dependencies: [harness_dep, leat_dep],
)
executable('bench_wide', 'wide/diagnostics.cpp', 'wide/io.cpp', 'wide/stages.cpp', 'wide/sync.cpp',
           'wide/tasks.cpp', dependencies: [harness_dep, leat_dep])
executable('staged_echo_leat', 'leat/staged_echo.cpp', dependencies: leat_dep)
if rpc_dep.found()
  executable('bench_rpc', 'leat/rpc.cpp', dependencies: [harness_dep, rpc_dep])
endif
executable('bench_load', 'load/echo.cpp', 'load/paced.cpp', dependencies: harness_dep)
if http_dep.found()
  # In this order, or the linker takes the harness's unoptimised std::string.
  executable('bench_leat_http', 'leat/http.cpp', dependencies: [http_dep, harness_dep])
  executable('bench_fetch', 'leat/fetch.cpp', dependencies: http_dep)
endif
if websocket_dep.found()
  executable('bench_leat_ws', 'leat/websocket.cpp', dependencies: [harness_dep, websocket_dep])
endif
executable('bench_http_load', 'load/http.cpp', dependencies: [harness_dep, leat_dep])

subdir('https')
subdir('postgres')
subdir('redis')
subdir('peers')
subdir('tuning')
