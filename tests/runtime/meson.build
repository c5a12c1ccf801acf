test('runtime', executable('runtime_test', 'overview_test.cpp', dependencies: test_dep), suite: 'runtime')
