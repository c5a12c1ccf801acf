tuning_test_sources = files(
  '../../../benchmarks/tuning/backend.cpp',
  '../../../benchmarks/tuning/experiment.cpp',
  '../../../benchmarks/tuning/scenarios.cpp',
  'backends_test.cpp',
)
