part_libs = []
foreach part : parts
  part_libs += get_variable(part + '_lib')
endforeach

# The first route installs this build, so a program that uses it needs the same sanitizers.
# The others make builds of their own.
sanitizers = get_option('b_sanitize')
foreach route : sanitizers == 'none' ? ['installed', 'tarball', 'wrap'] : ['installed']
  test(
    'install-' + route,
    find_program('routes_test.sh'),
    args: [route, meson.project_source_root(), meson.project_build_root(), get_option('prefix')],
    env: {
      'CXX': cpp.cmd_array()[-1],
      'CXXFLAGS': ' '.join(user_warnings + (sanitizers == 'none' ? [] : ['-fsanitize=' + sanitizers])),
      'PARTS': ' '.join(parts),
      'VERSION': meson.project_version(),
    },
    depends: route == 'installed' ? [leat_lib, part_libs] : nothing,
    suite: ['install', 'install-' + route],
    priority: 1,
    timeout: 900,
  )
endforeach
