# leat, and the command line and graceful stop that the examples share.
example_dep = declare_dependency(
  link_with: static_library(
    'example-common',
    'common/program.cpp',
    'common/server.cpp',
    dependencies: [leat_dep, cli11_dep],
  ),
  dependencies: leat_dep,
)

# The examples named here are tested by tests/examples/NAME_test.py, on both backends.
examples = {}

examples += {'echo_server': executable('echo_server', 'echo_server.cpp', dependencies: example_dep)}

embedding_example = executable('embedding', 'embedding.cpp', dependencies: leat_dep)

if get_option('tests')
  virtual_time_test_example = executable(
    'virtual_time_test',
    'virtual_time_test.cpp',
    dependencies: [leat_dep, dependency('doctest', include_type: 'system')],
  )
endif
