test(
  'headers',
  python,
  args: ['-B', files('headers_test.py'), user_compiler, user_warnings],
  depends: nothing,
  suite: 'headers',
  priority: 1,
  timeout: 900,
)
