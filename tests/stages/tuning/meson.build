tuning_test_sources = files('ceiling_test.cpp')
