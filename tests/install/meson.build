part_libs = []
foreach part : parts
  part_libs += get_variable(part + '_lib')
endforeach

foreach route : ['installed', 'tarball', 'wrap']
  test(
    'install-' + route,
    find_program('routes_test.sh'),
    args: [route, meson.project_source_root(), meson.project_build_root(), get_option('prefix')],
    env: {
      'CXX': cpp.cmd_array()[-1],
      'CXXFLAGS': ' '.join(user_warnings),
      'PARTS': ' '.join(parts),
      'VERSION': meson.project_version(),
    },
    depends: [leat_lib, route == 'installed' ? part_libs : []],
    suite: ['install', 'install-' + route],
    priority: 1,
    timeout: 900,
  )
endforeach
