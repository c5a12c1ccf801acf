embedding_example = executable('embedding', 'embedding.cpp', dependencies: leat_dep)

if get_option('tests')
  virtual_time_test_example = executable(
    'virtual_time_test',
    'virtual_time_test.cpp',
    dependencies: [leat_dep, dependency('doctest', include_type: 'system')],
  )
endif
