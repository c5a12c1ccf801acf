# msgpack-cxx is only headers. It has no pkg-config file, and its CMake name depends on its version.
msgpack_args = ['-DMSGPACK_NO_BOOST']
if not cpp.has_header('msgpack.hpp', args: msgpack_args, dependencies: fmt_dep,
                      required: get_option('rpc'))
  subdir_done()
endif

sources = files(
  'src/client.cpp',
  'src/connection.cpp',
  'src/fields.cpp',
  'src/framer.cpp',
  'src/message.cpp',
  'src/outlet.cpp',
  'src/server.cpp',
)

part = {
  'description': 'MessagePack-RPC for leat',
  'sources': sources,
  'public_args': msgpack_args,
}
