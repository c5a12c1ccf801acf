redis_dep = dependency('', required: false)
hiredis_dep = dependency('hiredis', version: '>=0.14', include_type: 'system',
                         required: get_option('redis'))
if not hiredis_dep.found()
  subdir_done()
endif

redis_headers_dep = declare_dependency(include_directories: 'include')
redis_lib = library(
  'leat-redis',
  'src/blocking_pops.cpp',
  'src/client.cpp',
  'src/command.cpp',
  'src/command_table.cpp',
  'src/connection.cpp',
  'src/consumer.cpp',
  'src/dial.cpp',
  'src/error.cpp',
  'src/group.cpp',
  'src/intake.cpp',
  'src/node.cpp',
  'src/outage.cpp',
  'src/parser.cpp',
  'src/pipeline.cpp',
  'src/producer.cpp',
  'src/read_size.cpp',
  'src/reply.cpp',
  'src/router.cpp',
  'src/slot_map.cpp',
  'src/worker.cpp',
  dependencies: [leat_dep, redis_headers_dep, hiredis_dep],
  override_options: as_one_unit,
  version: meson.project_version(),
  soversion: soversion,
  install: true,
)
redis_dep = declare_dependency(link_with: redis_lib, dependencies: [leat_dep, redis_headers_dep])
meson.override_dependency('leat-redis', redis_dep)

install_subdir('include/leat', install_dir: get_option('includedir'))
pkgconfig.generate(
  redis_lib,
  description: 'Redis commands, producers and consumer groups for leat',
  requires: leat_lib,
)
