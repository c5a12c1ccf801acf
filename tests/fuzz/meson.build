fuzz_sources = files('io_targets.cpp', 'target.cpp')
fuzz_args = []
if http_dep.found()
  fuzz_sources += files('http2_targets.cpp', 'http_client_targets.cpp', 'http_inputs.cpp',
                        'http_parser_targets.cpp', 'http_server_targets.cpp')
  fuzz_args += '-DHAS_HTTP'
endif
if websocket_dep.found()
  fuzz_sources += files('websocket_targets.cpp')
  fuzz_args += '-DHAS_WEBSOCKET'
endif
if rpc_dep.found()
  fuzz_sources += files('rpc_targets.cpp')
  fuzz_args += '-DHAS_RPC'
endif

fuzz_dep = declare_dependency(
  link_with: static_library(
    'fuzz-targets',
    fuzz_sources,
    cpp_args: fuzz_args,
    include_directories: ['../../io/http/src', '../../io/rpc/src'],
    dependencies: [leat_dep, http_dep, rpc_dep, websocket_dep,
                   boost_dep.partial_dependency(compile_args: true, includes: true)],
    override_options: as_one_unit,
  ),
  dependencies: [leat_dep, http_dep, rpc_dep, websocket_dep],
)

test('fuzz-replay', executable('replay_test', 'replay_test.cpp', dependencies: [test_dep, fuzz_dep]),
     suite: 'fuzz')

# For ./dev fuzz, which instruments the libraries too.
if '-fsanitize=fuzzer-no-link' in get_option('cpp_args')
  executable('fuzzer', 'libfuzzer.cpp', link_args: '-fsanitize=fuzzer', dependencies: fuzz_dep)
endif
