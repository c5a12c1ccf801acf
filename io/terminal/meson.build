edit_dep = dependency('libedit', required: get_option('terminal'), include_type: 'system')
if not edit_dep.found()
  subdir_done()
endif

sources = files(
  'src/editor.cpp',
  'src/restorer.cpp',
  'src/screen.cpp',
  'src/terminal.cpp',
)

part = {
  'description': 'Line editing and history for leat',
  'sources': sources,
  'links': [edit_dep],
}
