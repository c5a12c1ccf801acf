redis_dep = dependency('', required: false)
