http_dep = dependency('', required: false)
