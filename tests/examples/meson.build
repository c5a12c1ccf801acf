test('embedding', embedding_example, suite: 'examples')
test('virtual_time_test', virtual_time_test_example, suite: 'examples')
