io_headers_dep = declare_dependency(
  include_directories: 'include',
  dependencies: runtime_headers_dep,
)

io_lib = static_library(
  'leat-io',

  dependencies: io_headers_dep,
)

install_subdir('include/leat', install_dir: get_option('includedir'))
