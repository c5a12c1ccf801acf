# A peer whose library or compiler is missing has no target, and the runner skips it.

asio_dep = dependency('asio', required: false, include_type: 'system')
# Debian's has no pkg-config file.
if asio_dep.found() or cpp.has_header('asio.hpp')
  # Debian's Asio does not recognise the coroutines of a recent Clang.
  asio_dep = declare_dependency(dependencies: [asio_dep, threads_dep],
                                compile_args: ['-DASIO_HAS_CO_AWAIT', '-DASIO_HAS_STD_COROUTINE'])
  executable('bench_asio', 'asio/channels.cpp', 'asio/echo.cpp', 'asio/tasks.cpp',
             dependencies: [harness_dep, asio_dep])
  executable('staged_echo_asio', 'asio/staged_echo.cpp', dependencies: asio_dep)
endif

# conda-forge's libraries bring a newer libstdc++ than the linker sees.
newer_runtime = ['-Wl,--allow-shlib-undefined']

cobalt_dep = dependency('boost', modules: ['cobalt'], version: '>=1.86', required: false,
                        include_type: 'system')
if cobalt_dep.found()
  # meson finds Boost under BOOST_ROOT, but does not tell the program where that is.
  boost_root = run_command('printenv', 'BOOST_ROOT', check: false).stdout().strip()
  executable('bench_cobalt', 'cobalt/cobalt.cpp', dependencies: [harness_dep, cobalt_dep],
             link_args: newer_runtime, build_rpath: boost_root == '' ? '' : boost_root / 'lib')
endif

tbb_dep = dependency('tbb', version: '>=2021', required: false, include_type: 'system')
if tbb_dep.found()
  executable('bench_tbb', 'tbb/tbb.cpp', dependencies: [harness_dep, tbb_dep],
             link_args: newer_runtime)
endif

if add_languages('c', required: false, native: false)
  executable('bench_c_epoll', 'c/epoll.c')
  executable('bench_c_uring', 'c/uring.c', dependencies: uring_dep)
  executable('bench_c_epoll_http', 'c/epoll.c', c_args: '-DCANNED_HTTP')
  executable('bench_c_uring_http', 'c/uring.c', c_args: '-DCANNED_HTTP', dependencies: uring_dep)
endif

curl_dep = dependency('libcurl', required: false, include_type: 'system')
if curl_dep.found()
  executable('bench_curl', 'curl/client.cpp', dependencies: [harness_dep, curl_dep])
endif

go = find_program('go', required: false)
if go.found()
  custom_target('bench_go', output: 'bench_go',
                input: ['go/channels.go', 'go/http.go', 'go/io.go', 'go/main.go', 'go/rpc.go',
                        'go/stages.go', 'go/tasks.go'],
                command: [go, 'build', '-o', '@OUTPUT@', '@INPUT@'], env: {'CGO_ENABLED': '0'})
endif

cargo = find_program('cargo', required: false)
crates = '/usr/share/cargo/registry'
if cargo.found() and run_command('sh', '-c', 'ls -d "$0"/tokio-1.*', crates, check: false).returncode() == 0
  custom_target('bench_tokio', output: 'bench_tokio',
                depend_files: ['tokio/Cargo.toml', 'tokio/src/channels.rs', 'tokio/src/echo.rs',
                               'tokio/src/main.rs', 'tokio/src/stages.rs', 'tokio/src/tasks.rs'],
                command: [find_program('tokio/build.sh'), cargo, crates, '@PRIVATE_DIR@', '@OUTPUT@'])
endif
