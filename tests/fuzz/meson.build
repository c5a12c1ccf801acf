fuzz_sources = files('io_targets.cpp', 'target.cpp')
fuzz_args = []
if http_dep.found()
  fuzz_sources += files('http2_targets.cpp', 'http_client_targets.cpp', 'http_inputs.cpp',
                        'http_parser_targets.cpp', 'http_server_targets.cpp')
  fuzz_args += '-DHAS_HTTP'
endif
fuzzed_deps = [leat_dep, http_dep]
foreach part : ['postgres', 'redis', 'rpc', 'websocket']
  if part in parts
    fuzz_sources += files(part + '_targets.cpp')
    fuzz_args += '-DHAS_' + part.to_upper()
    fuzzed_deps += get_variable(part + '_dep')
  endif
endforeach

fuzz_dep = declare_dependency(
  link_with: static_library(
    'fuzz-targets',
    fuzz_sources,
    cpp_args: fuzz_args,
    include_directories: ['../../io/http/src', '../../io/rpc/src'],
    dependencies: [fuzzed_deps, boost_dep.partial_dependency(compile_args: true, includes: true)],
    override_options: as_one_unit,
  ),
  dependencies: fuzzed_deps,
)

test('fuzz-replay', executable('replay_test', 'replay_test.cpp', dependencies: [test_dep, fuzz_dep]),
     suite: 'fuzz')

# For ./dev fuzz, which instruments the libraries too.
if '-fsanitize=fuzzer-no-link' in get_option('cpp_args')
  executable('fuzzer', 'libfuzzer.cpp', link_args: '-fsanitize=fuzzer', dependencies: fuzz_dep)
endif
