websocket_dep = dependency('', required: false)
websocket_option = get_option('websocket').require(http_dep.found(),
                                                   error_message: 'leat-websocket needs leat-http')
# Debian's wslay has no pkg-config file.
wslay_dep = cpp.find_library('wslay', has_headers: 'wslay/wslay.h', required: websocket_option)
if not wslay_dep.found()
  subdir_done()
endif

websocket_lib = library(
  'leat-websocket',
  'src/close_category.cpp',
  'src/connect.cpp',
  'src/connection.cpp',
  'src/endpoint.cpp',
  'src/frames.cpp',
  'src/handshake.cpp',
  'src/random.cpp',
  'src/socket.cpp',
  include_directories: 'include',
  dependencies: [
    http_dep,
    wslay_dep,
    boost_dep.partial_dependency(compile_args: true, includes: true),
  ],
  override_options: as_one_unit,
  version: meson.project_version(),
  soversion: soversion,
  install: true,
)
websocket_dep = declare_dependency(
  link_with: websocket_lib,
  include_directories: 'include',
  dependencies: http_dep,
)
meson.override_dependency('leat-websocket', websocket_dep)

install_subdir('include/leat', install_dir: get_option('includedir'))
# Given the library itself, meson would pass Boost's flags on to users.
pkgconfig.generate(
  name: 'leat-websocket',
  description: 'A WebSocket client and server for leat',
  libraries: ['-L${libdir}', '-lleat-websocket', is_static ? '-lwslay' : []],
  libraries_private: is_static ? [] : '-lwslay',
  requires: 'leat-http',
)
