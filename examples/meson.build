# leat, and the command line and graceful stop that the examples share.
example_dep = declare_dependency(
  link_with: static_library(
    'example-common',
    'common/program.cpp',
    'common/server.cpp',
    dependencies: [leat_dep, cli11_dep],
  ),
  dependencies: leat_dep,
)

# The examples named here are tested by tests/examples/NAME_test.py, on both backends.
examples = {}

examples += {'echo_server': executable('echo_server', 'echo_server.cpp', dependencies: example_dep)}

if http_dep.found()
  examples += {
    'web_server': executable(
      'web_server',
      'web_server.cpp',
      cpp_args: [
        terminal_dep.found() ? '-DHAS_TERMINAL' : [],
        tls_dep.found() ? '-DHAS_TLS' : [],
        websocket_dep.found() ? '-DHAS_WEBSOCKET' : [],
      ],
      dependencies: [example_dep, http_dep, terminal_dep, tls_dep, websocket_dep],
    ),
    'log_shipper': executable(
      'log_shipper',
      'log_shipper.cpp',
      dependencies: [example_dep, http_dep, dependency('zlib', include_type: 'system')],
    ),
  }
endif

embedding_example = executable('embedding', 'embedding.cpp', dependencies: leat_dep)

if get_option('tests')
  virtual_time_test_example = executable(
    'virtual_time_test',
    'virtual_time_test.cpp',
    dependencies: [leat_dep, dependency('doctest', include_type: 'system')],
  )
endif

foreach name : ['word_count', 'proxy', 'chat', 'parallel']
  examples += {name: executable(name, name + '.cpp', dependencies: example_dep)}
endforeach

service_lib = static_library('example-service', 'service/service.cpp', dependencies: leat_dep)
foreach name : ['demo', 'staged_server']
  examples += {
    name: executable(name, name + '.cpp', link_with: service_lib, dependencies: example_dep),
  }
endforeach

crypto_dep = dependency('libcrypto', required: false, include_type: 'system')
if crypto_dep.found()
  examples += {
    'checksum': executable('checksum', 'checksum.cpp', dependencies: [example_dep, crypto_dep]),
  }
endif

xml_dep = dependency('libxml-2.0', required: false, include_type: 'system')
if http_dep.found() and xml_dep.found()
  examples += {
    'crawler': executable(
      'crawler',
      'crawler.cpp',
      'web/links.cpp',
      dependencies: [example_dep, http_dep, xml_dep],
    ),
  }
endif

sqlite_dep = dependency('sqlite3', required: false, include_type: 'system')
if sqlite_dep.found()
  examples += {
    'ingest': executable('ingest', 'ingest.cpp', dependencies: [example_dep, sqlite_dep]),
  }
endif

json_dep = dependency('nlohmann_json', required: false, include_type: 'system')
if websocket_dep.found() and postgres_dep.found() and json_dep.found()
  examples += {
    'orders': executable('orders', 'orders.cpp',
                         dependencies: [example_dep, websocket_dep, postgres_dep, json_dep]),
  }
endif

if rpc_dep.found()
  examples += {
    'rpc_server': executable('rpc_server', 'rpc_server.cpp', dependencies: [example_dep, rpc_dep]),
  }
  rpc_client_example = executable('rpc_client', 'rpc_client.cpp',
                                  dependencies: [example_dep, rpc_dep])
endif

if redis_dep.found()
  examples += {
    'redis_worker': executable('redis_worker', 'redis_worker.cpp',
                               dependencies: [example_dep, redis_dep]),
  }
endif
