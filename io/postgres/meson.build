postgres_dep = dependency('', required: false)
# Pipeline mode came with version 14.
libpq_dep = dependency('libpq', version: '>=14', include_type: 'system',
                       required: get_option('postgres'))
if not libpq_dep.found()
  subdir_done()
endif

postgres_headers_dep = declare_dependency(include_directories: 'include')
postgres_lib = library(
  'leat-postgres',
  'src/arrays.cpp',
  'src/background.cpp',
  'src/client.cpp',
  'src/codec.cpp',
  'src/connection.cpp',
  'src/connection_pool.cpp',
  'src/copy.cpp',
  'src/dial.cpp',
  'src/error.cpp',
  'src/exchange.cpp',
  'src/listener.cpp',
  'src/open_transaction.cpp',
  'src/queries.cpp',
  'src/recovery.cpp',
  'src/rows.cpp',
  'src/staleness.cpp',
  'src/statement.cpp',
  'src/statement_cache.cpp',
  'src/times.cpp',
  dependencies: [leat_dep, postgres_headers_dep, libpq_dep],
  override_options: as_one_unit,
  version: meson.project_version(),
  soversion: soversion,
  install: true,
)
postgres_dep = declare_dependency(link_with: postgres_lib,
                                  dependencies: [leat_dep, postgres_headers_dep])
meson.override_dependency('leat-postgres', postgres_dep)

install_subdir('include/leat', install_dir: get_option('includedir'))
pkgconfig.generate(
  postgres_lib,
  description: 'A PostgreSQL client for leat',
  requires: leat_lib,
)
