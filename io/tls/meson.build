tls_dep = dependency('', required: false)
