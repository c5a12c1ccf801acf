stages_headers_dep = declare_dependency(
  include_directories: 'include',
  dependencies: runtime_headers_dep,
)

stages_lib = static_library(
  'leat-stages',
  'src/calls.cpp',
  'src/ceiling.cpp',
  'src/tuning/trial.cpp',
  'src/tuning/search.cpp',
  'src/tuning/sample.cpp',
  'src/tuning/judge.cpp',
  'src/tuning/bracket.cpp',
  'src/crew.cpp',
  'src/cycles.cpp',
  'src/demand.cpp',
  'src/dispatch.cpp',
  'src/governor.cpp',
  'src/histogram.cpp',
  'src/intake.cpp',
  'src/wait_detector.cpp',
  'src/meter.cpp',
  'src/port.cpp',
  'src/prometheus.cpp',
  'src/report.cpp',
  'src/settle.cpp',
  'src/stage_state.cpp',
  'src/supervision.cpp',
  'src/supervisor.cpp',
  'src/ceiling_control.cpp',
  'src/worker.cpp',
  dependencies: stages_headers_dep,
  override_options: as_one_unit,
)

install_subdir('include/leat', install_dir: get_option('includedir'))
