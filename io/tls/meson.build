tls_dep = dependency('', required: false)
openssl_dep = dependency('openssl', version: '>=3.0', required: get_option('tls'),
                         include_type: 'system')
if not openssl_dep.found()
  subdir_done()
endif

tls_lib = library(
  'leat-tls',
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
  include_directories: 'include',
  dependencies: [leat_dep, openssl_dep],
  override_options: as_one_unit,
  version: meson.project_version(),
  soversion: soversion,
  install: true,
)
tls_dep = declare_dependency(
  link_with: tls_lib,
  include_directories: 'include',
  dependencies: leat_dep,
)
meson.override_dependency('leat-tls', tls_dep)

install_subdir('include/leat', install_dir: get_option('includedir'))
pkgconfig.generate(tls_lib, description: 'TLS streams for leat, on OpenSSL', requires: leat_lib)
