terminal_dep = dependency('', required: false)
edit_dep = dependency('libedit', required: get_option('terminal'), include_type: 'system')
if not edit_dep.found()
  subdir_done()
endif

terminal_lib = library(
  'leat-terminal',
  'src/editor.cpp',
  'src/restorer.cpp',
  'src/screen.cpp',
  'src/terminal.cpp',
  include_directories: 'include',
  dependencies: [leat_dep, edit_dep],
  version: meson.project_version(),
  soversion: soversion,
  install: true,
)
terminal_dep = declare_dependency(
  include_directories: 'include',
  link_with: terminal_lib,
  dependencies: leat_dep,
)
meson.override_dependency('leat-terminal', terminal_dep)

install_subdir('include/leat', install_dir: get_option('includedir'))
pkgconfig.generate(
  terminal_lib,
  description: 'Line editing and history for leat',
  requires: leat_lib,
)
