stages_headers_dep = declare_dependency(
  include_directories: 'include',
  dependencies: runtime_headers_dep,
)

stages_lib = static_library(
  'leat-stages',
  'src/metrics/histogram.cpp',
  'src/metrics/meter.cpp',
  'src/metrics/prometheus.cpp',
  'src/metrics/report.cpp',
  'src/stage/calls.cpp',
  'src/stage/crew.cpp',
  'src/stage/demand.cpp',
  'src/stage/dispatch.cpp',
  'src/stage/intake.cpp',
  'src/stage/port.cpp',
  'src/stage/settle.cpp',
  'src/stage/stage_state.cpp',
  'src/stage/wait_detector.cpp',
  'src/stage/worker.cpp',
  'src/supervisor/ceiling_control.cpp',
  'src/supervisor/cycles.cpp',
  'src/supervisor/governor.cpp',
  'src/supervisor/supervision.cpp',
  'src/supervisor/supervisor.cpp',
  'src/tuning/bracket.cpp',
  'src/tuning/ceiling.cpp',
  'src/tuning/judge.cpp',
  'src/tuning/sample.cpp',
  'src/tuning/search.cpp',
  'src/tuning/trial.cpp',
  include_directories: 'src',
  dependencies: stages_headers_dep,
  override_options: as_one_unit,
)

install_subdir('include/leat', install_dir: get_option('includedir'))
