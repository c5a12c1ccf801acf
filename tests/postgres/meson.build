postgres_test = executable(
  'postgres_test',
  'bulk_test.cpp',
  'connecting_test.cpp',
  'deadlock_test.cpp',
  'fixture.cpp',
  'listener_test.cpp',
  'proxy.cpp',
  'queries_test.cpp',
  'stress_test.cpp',
  'transaction_test.cpp',
  'types_test.cpp',
  dependencies: [test_dep, postgres_dep],
)
with_postgres = find_program(meson.project_source_root() / 'scripts/with_postgres.sh')
foreach name : ['uring', 'epoll']
  test('postgres-' + name, with_postgres, args: postgres_test, env: backends[name],
       suite: 'postgres', timeout: 180)
endforeach
