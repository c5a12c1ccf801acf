openssl_dep = dependency('openssl', version: '>=3.0', required: get_option('tls'),
                         include_type: 'system')
if not openssl_dep.found()
  subdir_done()
endif

sources = files(
  'src/client.cpp',
  'src/context.cpp',
  'src/engine.cpp',
  'src/error.cpp',
  'src/fault.cpp',
  'src/last_records.cpp',
  'src/openssl.cpp',
  'src/pem.cpp',
  'src/server.cpp',
  'src/session.cpp',
  'src/stream.cpp',
  'src/ticket_keys.cpp',
)

part = {
  'description': 'TLS streams for leat, on OpenSSL',
  'sources': sources,
  'links': [openssl_dep],
}
