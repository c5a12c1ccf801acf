if tls_dep.found() and http_dep.found()
  executable('bench_leat_https', 'server.cpp', dependencies: [harness_dep, http_dep, tls_dep])
  executable('bench_https_load', 'load.cpp', dependencies: [harness_dep, tls_dep])
endif
