project(
  'leat',
  'cpp',
  version: '0.2.0',
  meson_version: '>=1.0',
  default_options: [
    'cpp_std=c++20',
    'buildtype=release',
    'warning_level=3',
    'default_library=static',
  ],
)

cpp = meson.get_compiler('cpp')
advice = 'On Debian 12: apt install clang-19, then CXX=clang++-19 meson setup build; ./dev does both.'
if cpp.get_id() == 'gcc' and cpp.version().version_compare('<13')
  error(
    'leat needs GCC 13 or later, or Clang 19 or later: GCC 12 destroys temporaries inside a',
    'co_await twice.', advice,
  )
elif cpp.get_id() == 'clang' and cpp.version().version_compare('<19')
  error('leat needs Clang 19 or later: it relies on coroutine fixes that older ones lack.', advice)
endif

# A parent project may impose its own standard.
if get_option('cpp_std').split('++')[-1] not in ['20', '2a', '23', '2b', '26', '2c']
  add_project_arguments('-std=c++20', language: 'cpp')
endif
add_project_arguments('-Wconversion', language: 'cpp')
if cpp.get_id() == 'gcc'
  # GCC takes the sources of a unity build for headers.
  add_project_arguments('-Wno-subobject-linkage', language: 'cpp')
endif

fmt_dep = dependency('fmt', version: '>=9.1', include_type: 'system')
uring_dep = dependency('liburing', version: '>=2.3', include_type: 'system')
threads_dep = dependency('threads')

# A layer compiles as one unit: several times quicker, and small functions inline across its files.
as_one_unit = ['unity=on', 'unity_size=100']

# Before version 1, each minor version may change the binary interface.
version_numbers = meson.project_version().split('.')
soversion = version_numbers[0] + '.' + version_numbers[1]

# Each layer sees the headers of the layers that it may use, and no others.
subdir('runtime')
subdir('io')
subdir('stages')

leat_lib = library(
  'leat',
  link_whole: [runtime_lib, io_lib, stages_lib],
  dependencies: [fmt_dep, uring_dep, threads_dep],
  version: meson.project_version(),
  soversion: soversion,
  install: true,
)
leat_dep = declare_dependency(
  link_with: leat_lib,
  dependencies: [runtime_headers_dep, io_headers_dep, stages_headers_dep],
)
meson.override_dependency('leat', leat_dep)

pkgconfig = import('pkgconfig')
pkgconfig.generate(
  leat_lib,
  description: 'A C++20 coroutine runtime for Linux, with stages that tune themselves',
  requires: ['fmt'],
)

# The optional parts. If it finds the libraries that it needs, the folder io/NAME sets `part`:
#
#   description, sources
#   uses             the other parts that it is built on, which come before it in the list below
#   links            the libraries that it links
#   private_headers  header-only libraries that its users need not have
#   private_args     compiler arguments for its own sources
#   public_args      compiler arguments for its users too
#
# The loop sets NAME_dep, which is not found if the part is not built, and otherwise NAME_lib too.
parts = []
is_static = get_option('default_library') == 'static'
foreach name : ['tls', 'http', 'rpc', 'terminal', 'redis', 'postgres', 'websocket']
  folder = 'io' / name
  part = {}
  subdir(folder)
  if 'sources' not in part
    set_variable(name + '_dep', dependency('', required: false))
    continue
  endif

  used_deps = [leat_dep]
  used_packages = []
  foreach used : part.get('uses', [])
    used_deps += get_variable(used + '_dep')
    used_packages += 'leat-' + used
  endforeach
  links = part.get('links', [])
  public_dep = declare_dependency(
    include_directories: folder / 'include',
    compile_args: part.get('public_args', []),
    dependencies: used_deps,
  )
  part_lib = library(
    'leat-' + name,
    part['sources'],
    include_directories: folder / 'src',
    implicit_include_directories: false,
    cpp_args: part.get('private_args', []),
    dependencies: [public_dep, links, part.get('private_headers', [])],
    override_options: as_one_unit,
    version: meson.project_version(),
    soversion: soversion,
    install: true,
  )
  part_dep = declare_dependency(link_with: part_lib, dependencies: public_dep)
  meson.override_dependency('leat-' + name, part_dep)

  install_subdir(folder / 'include/leat', install_dir: get_option('includedir'))
  # Given the library itself, meson would pass the flags of `private_headers` on to users.
  pkgconfig.generate(
    name: 'leat-' + name,
    description: part['description'],
    requires: [used_packages, leat_lib],
    libraries: ['-L${libdir}', '-lleat-' + name, is_static ? links : []],
    libraries_private: is_static ? [] : links,
    extra_cflags: part.get('public_args', []),
  )

  parts += name
  set_variable(name + '_lib', part_lib)
  set_variable(name + '_dep', part_dep)
endforeach
summary('Optional parts', parts.length() > 0 ? ', '.join(parts) : 'none')

subdir('cmake')

if meson.is_subproject()
  subdir_done()
endif

if get_option('examples') or get_option('benchmarks')
  cli11_dep = dependency('CLI11', include_type: 'system')
endif
foreach folder : ['examples', 'tests', 'benchmarks']
  if get_option(folder)
    subdir(folder)
  endif
endforeach
