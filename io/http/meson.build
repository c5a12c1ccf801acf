boost_dep = dependency('boost', version: '>=1.74', required: get_option('http'),
                       include_type: 'system')
uriparser_dep = dependency('liburiparser', version: '>=0.9', required: get_option('http'),
                           include_type: 'system')
zlib_dep = dependency('zlib', required: get_option('http'), include_type: 'system')
nghttp2_dep = dependency('libnghttp2', version: '>=1.50', required: get_option('http'),
                         include_type: 'system')
if not (boost_dep.found() and uriparser_dep.found() and zlib_dep.found() and nghttp2_dep.found())
  subdir_done()
endif
# The limits on floods came with 1.61, and distributions have added them to older versions.
if not cpp.has_header_symbol('nghttp2/nghttp2.h', 'nghttp2_option_set_max_continuations',
                             dependencies: nghttp2_dep, required: get_option('http'))
  subdir_done()
endif

sources = files(
  'src/body.cpp',
  'src/date.cpp',
  'src/gzip.cpp',
  'src/headers.cpp',
  'src/response.cpp',
  'src/status.cpp',
  'src/text.cpp',
  'src/url.cpp',
  'src/client/client.cpp',
  'src/client/connector.cpp',
  'src/client/pool.cpp',
  'src/client/proxies.cpp',
  'src/client/redirect.cpp',
  'src/client/transfer.cpp',
  'src/files/cache.cpp',
  'src/files/conditions.cpp',
  'src/files/content_type.cpp',
  'src/files/root.cpp',
  'src/files/static_files.cpp',
  'src/http1/body_reader.cpp',
  'src/http1/body_writer.cpp',
  'src/http1/chunk_parser.cpp',
  'src/http1/client_connection.cpp',
  'src/http1/client_watch.cpp',
  'src/http1/input.cpp',
  'src/http1/output.cpp',
  'src/http1/request_parser.cpp',
  'src/http1/response_parser.cpp',
  'src/http1/server_connection.cpp',
  'src/http1/server_exchange.cpp',
  'src/http2/client_connection.cpp',
  'src/http2/client_session.cpp',
  'src/http2/client_stream.cpp',
  'src/http2/frame_allowance.cpp',
  'src/http2/server_connection.cpp',
  'src/http2/server_stream.cpp',
  'src/http2/session.cpp',
  'src/http2/stream.cpp',
  'src/http2/stream_output.cpp',
  'src/middleware/access_log.cpp',
  'src/middleware/compress.cpp',
  'src/middleware/cors.cpp',
  'src/middleware/limit_concurrency.cpp',
  'src/middleware/metrics.cpp',
  'src/server/exchange.cpp',
  'src/server/pattern_tree.cpp',
  'src/server/reply.cpp',
  'src/server/request.cpp',
  'src/server/router.cpp',
  'src/server/server.cpp',
  'src/server/target.cpp',
)

part = {
  'description': 'An HTTP client and server for leat',
  'sources': sources,
  'uses': tls_dep.found() ? ['tls'] : [],
  'links': [nghttp2_dep, uriparser_dep, zlib_dep],
  'private_headers': boost_dep.partial_dependency(compile_args: true, includes: true),
  'private_args': tls_dep.found() ? ['-DLEAT_HAS_TLS'] : [],
}
