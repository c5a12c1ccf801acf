rpc_dep = dependency('', required: false)
