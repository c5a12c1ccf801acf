hiredis_dep = dependency('hiredis', version: '>=0.14', include_type: 'system',
                         required: get_option('redis'))
if not hiredis_dep.found()
  subdir_done()
endif

sources = files(
  'src/attempt_lock.cpp',
  'src/blocking_calls.cpp',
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
)

part = {
  'description': 'Redis commands, producers and consumer groups for leat',
  'sources': sources,
  'links': [hiredis_dep],
}
