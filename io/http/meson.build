http_dep = dependency('', required: false)
boost_dep = dependency('boost', version: '>=1.74', required: get_option('http'),
                       include_type: 'system')
if not boost_dep.found()
  subdir_done()
endif

http_lib = library(
  'leat-http',
  'src/body_reader.cpp',
  'src/body_writer.cpp',
  'src/conditions.cpp',
  'src/connection.cpp',
  'src/content_type.cpp',
  'src/date.cpp',
  'src/input.cpp',
  'src/output.cpp',
  'src/parser.cpp',
  'src/reply.cpp',
  'src/request.cpp',
  'src/response.cpp',
  'src/root.cpp',
  'src/router.cpp',
  'src/server.cpp',
  'src/static_files.cpp',
  'src/status.cpp',
  'src/target.cpp',
  include_directories: 'include',
  dependencies: [leat_dep, boost_dep.partial_dependency(compile_args: true, includes: true)],
  version: meson.project_version(),
  soversion: soversion,
  install: true,
)
http_dep = declare_dependency(
  link_with: http_lib,
  include_directories: 'include',
  dependencies: leat_dep,
)
meson.override_dependency('leat-http', http_dep)

install_subdir('include/leat', install_dir: get_option('includedir'))
# Given the library itself, meson would pass Boost's flags on to users.
pkgconfig.generate(
  name: 'leat-http',
  description: 'An HTTP/1.1 server for leat',
  libraries: ['-L${libdir}', '-lleat-http'],
  requires: leat_lib,
)
