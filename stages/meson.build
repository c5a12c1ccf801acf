stages_headers_dep = declare_dependency(
  include_directories: 'include',
  dependencies: runtime_headers_dep,
)

stages_lib = static_library(
  'leat-stages',
  'src/ceiling.cpp',
  'src/tuning/bracket.cpp',
  'src/tuning/judge.cpp',
  'src/tuning/sample.cpp',
  'src/tuning/search.cpp',
  'src/tuning/trial.cpp',
  dependencies: stages_headers_dep,
)

install_subdir('include/leat', install_dir: get_option('includedir'))
