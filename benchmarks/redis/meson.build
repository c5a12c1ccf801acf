if redis_dep.found()
  executable('bench_redis', 'client.cpp', dependencies: [harness_dep, redis_dep])
endif
