subdir('tuning')

test(
  'stages',
  executable('stages_test', 'clog_scan_test.cpp', tuning_test_sources, dependencies: test_dep),
  suite: 'stages',
)
