test(
  'compile-fail',
  python,
  args: [files('check.py'), cpp.get_id(), user_compiler],
  depends: nothing,
  suite: 'compile-fail',
  timeout: 120,
)
