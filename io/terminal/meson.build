terminal_dep = dependency('', required: false)
