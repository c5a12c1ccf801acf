redis_test = executable(
  'redis_test',
  'client_test.cpp',
  'cluster.cpp',
  'cluster_test.cpp',
  'consumer_test.cpp',
  'fixture.cpp',
  'outage_test.cpp',
  'producer_test.cpp',
  'recovery_test.cpp',
  'refusal_test.cpp',
  'stage_test.cpp',
  'wire_test.cpp',
  tls_dep.found() ? 'tls_test.cpp' : [],
  dependencies: [test_dep, redis_dep, tls_dep],
)
test('redis-wire', redis_test, args: '--test-suite=wire', suite: 'redis')
foreach name : ['uring', 'epoll']
  test('redis-' + name, redis_test, args: '--test-suite-exclude=wire,cluster', env: backends[name],
       suite: 'redis', timeout: 120)
  test('redis-cluster-' + name, redis_test, args: '--test-suite=cluster', env: backends[name],
       suite: 'redis', timeout: 180)
endforeach
