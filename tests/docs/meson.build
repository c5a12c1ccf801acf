test(
  'docs',
  python,
  args: ['-B', files('docs_test.py'), user_compiler, user_warnings],
  depends: nothing,
  suite: 'docs',
  timeout: 300,
)
