websocket_option = get_option('websocket').require(http_dep.found(),
                                                   error_message: 'leat-websocket needs leat-http')
if not websocket_option.allowed()
  subdir_done()
endif

sources = files(
  'src/close_category.cpp',
  'src/closing.cpp',
  'src/connect.cpp',
  'src/connection.cpp',
  'src/endpoint.cpp',
  'src/frames.cpp',
  'src/handshake.cpp',
  'src/random.cpp',
  'src/send_queue.cpp',
  'src/socket.cpp',
  'src/utf8.cpp',
)

part = {
  'description': 'A WebSocket client and server for leat',
  'sources': sources,
  'uses': ['http'],
  'private_headers': boost_dep.partial_dependency(compile_args: true, includes: true),
}
