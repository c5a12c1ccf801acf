rpc_dep = dependency('', required: false)
# msgpack-cxx is only headers. It has no pkg-config file, and its CMake name depends on its version.
msgpack_args = ['-DMSGPACK_NO_BOOST']
if not cpp.has_header('msgpack.hpp', args: msgpack_args, dependencies: fmt_dep,
                      required: get_option('rpc'))
  subdir_done()
endif

rpc_headers_dep = declare_dependency(include_directories: 'include', compile_args: msgpack_args)
rpc_lib = library(
  'leat-rpc',
  'src/client.cpp',
  'src/connection.cpp',
  'src/fields.cpp',
  'src/framer.cpp',
  'src/message.cpp',
  'src/outlet.cpp',
  'src/server.cpp',
  dependencies: [leat_dep, rpc_headers_dep],
  version: meson.project_version(),
  soversion: soversion,
  install: true,
)
rpc_dep = declare_dependency(link_with: rpc_lib, dependencies: [leat_dep, rpc_headers_dep])
meson.override_dependency('leat-rpc', rpc_dep)

install_subdir('include/leat', install_dir: get_option('includedir'))
pkgconfig.generate(
  rpc_lib,
  description: 'MessagePack-RPC for leat',
  requires: leat_lib,
  extra_cflags: msgpack_args,
)
