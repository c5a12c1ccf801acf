if postgres_dep.found()
  executable('bench_postgres', 'client.cpp', dependencies: [harness_dep, postgres_dep])
endif
