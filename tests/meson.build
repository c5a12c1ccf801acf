doctest_dep = declare_dependency(
  dependencies: dependency('doctest', include_type: 'system'),
  compile_args: '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS',
)

# What every test program is built with: leat, doctest, main, and the headers in support/.
test_dep = declare_dependency(
  include_directories: '.',
  link_with: static_library('test-main', 'main.cpp', dependencies: [doctest_dep, leat_dep]),
  dependencies: [doctest_dep, leat_dep],
)

# A program that does I/O is registered once for each of these.
backends = {
  'uring': ['LEAT_BACKEND=uring'],
  'uring-old': ['LEAT_BACKEND=uring', 'LEAT_TEST_OLD_URING=1'],
  'epoll': ['LEAT_BACKEND=epoll'],
}

subdir('runtime')
subdir('io')
subdir('stages')
subdir('simulation')
subdir('threads')
subdir('faults')
subdir('fuzz')
subdir('diagnostics')
foreach part : parts
  subdir(part)
endforeach

if get_option('examples')
  subdir('examples')
endif

# The rest compile code as a user would, with the compiler of this machine.
if meson.is_cross_build()
  subdir_done()
endif

python = find_program('python3')
user_warnings = ['-Wall', '-Wextra', '-Wpedantic', '-Wconversion', '-Werror']
header_folders = []
foreach layer : ['runtime', 'io', 'stages']
  header_folders += meson.project_source_root() / layer / 'include'
endforeach
foreach part : parts
  header_folders += meson.project_source_root() / 'io' / part / 'include'
endforeach
user_compiler = cpp.cmd_array() + ['-std=c++20', '-DMSGPACK_NO_BOOST']
foreach folder : header_folders
  user_compiler += '-I' + folder
endforeach
# Not -isystem, which for /usr/include would hide the standard library's own headers.
user_compiler += ['-idirafter', fmt_dep.get_variable('includedir')]

# For a test that depends on no target, meson builds them all.
nothing = custom_target('nothing', output: 'nothing', command: ['touch', '@OUTPUT@'])

subdir('install')
if get_option('b_sanitize') == 'none'
  subdir('compile_fail')
  subdir('docs')
  subdir('headers')
endif
