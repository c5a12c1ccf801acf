include_flags = []
foreach layer : ['runtime', 'stages']
  include_flags += '-I' + meson.project_source_root() / layer / 'include'
endforeach
# Not -isystem, which for /usr/include would hide the standard library's own headers.
include_flags += ['-idirafter', fmt_dep.get_variable('includedir')]

test(
  'compile-fail',
  find_program('python3'),
  args: [files('check.py'), cpp.get_id(), cpp.cmd_array(), include_flags],
  suite: 'compile-fail',
  timeout: 120,
)
