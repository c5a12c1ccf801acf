# A sanitized library would need the same flags in the user's build.
if get_option('b_sanitize') == 'none'
  test(
    'install',
    find_program('install_test.sh'),
    args: [meson.project_source_root(), meson.project_build_root(), get_option('prefix'), get_option('libdir')],
    env: {'CXX': cpp.cmd_array()[-1]},
    depends: leat_lib,
    suite: 'install',
    timeout: 180,
  )
endif
