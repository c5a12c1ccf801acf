# The default standard is one that leat cannot be built with.
project('user', 'cpp', default_options: ['cpp_std=c++17', 'buildtype=plain'])

leat = dependency('leat')
executable('app', 'app.cpp', dependencies: leat, override_options: ['cpp_std=c++20'])

parts = [leat]
foreach part : get_option('parts').split()
  parts += dependency('leat-' + part)
endforeach
executable('parts', 'parts.cpp', dependencies: parts, override_options: ['cpp_std=c++20'])
