doctest_dep = declare_dependency(
  dependencies: dependency('doctest', include_type: 'system'),
  compile_args: '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS',
)

# What every test program is built with: leat, doctest, main, and the headers in support/.
test_dep = declare_dependency(
  include_directories: '.',
  link_with: static_library('test-main', 'main.cpp', dependencies: [doctest_dep, leat_dep]),
  dependencies: [doctest_dep, leat_dep],
)

subdir('runtime')
subdir('io')
subdir('stages')
