# Pipeline mode came with version 14.
libpq_dep = dependency('libpq', version: '>=14', include_type: 'system',
                       required: get_option('postgres'))
if not libpq_dep.found()
  subdir_done()
endif

sources = files(
  'src/arrays.cpp',
  'src/background.cpp',
  'src/client.cpp',
  'src/codec.cpp',
  'src/connection.cpp',
  'src/connection_pool.cpp',
  'src/copy.cpp',
  'src/deadlock_detector.cpp',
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
)

part = {
  'description': 'A PostgreSQL client for leat',
  'sources': sources,
  'links': [libpq_dep],
}
