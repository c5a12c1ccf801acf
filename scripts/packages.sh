# What each command of ./dev needs, a package a line. Names are Debian's unless a list says otherwise.
# shellcheck shell=bash disable=SC2034

example_packages=(
  dpkg-dev  # Without it meson installs in lib64, where Debian's pkg-config and CMake do not look.
  meson
  ninja-build
  pkgconf
  liburing-dev
  libfmt-dev
  libcli11-dev
)

# The optional parts, and the examples that use another library.
optional_packages=(
  libboost-dev
  libedit-dev
  libhiredis-dev
  libmsgpack-cxx-dev
  libnghttp2-dev
  libpq-dev
  libsqlite3-dev
  libssl-dev
  liburiparser-dev
  libxml2-dev
  nlohmann-json3-dev
  zlib1g-dev
)

test_libraries=(
  cmake  # Debian's doctest has no pkg-config file, so meson asks CMake.
  doctest-dev
  libseccomp-dev
)

test_packages=(
  "${example_packages[@]}"
  "${optional_packages[@]}"
  "${test_libraries[@]}"
  curl
  git
  neovim
  netcat-openbsd
  nghttp2-client
  openssl
  python3-h11
  python3-h2
  python3-psycopg2
  python3-pyte
  python3-websockets
  redis-tools
  tzdata
  xz-utils
)

# PROGRAM:PACKAGE. Installing these would start a service, so they are only unpacked.
test_daemons=(
  nghttpd:nghttp2-server
  nginx:nginx
  postgres:postgresql-15
  promtool:prometheus
  redis-server:redis-server
)

sanitizer_packages=(
  libclang-rt-19-dev
  llvm-19
)

# Debian 12's cross GCC is too old, so Clang compiles for ARM, with that GCC's standard library.
arm_tool_packages=(
  binutils-aarch64-linux-gnu
  clang-19
  doctest-dev
  libstdc++-12-dev-arm64-cross
  lld-19
  meson
  ninja-build
  pkgconf
  qemu-user
)

# Their arm64 builds are only unpacked.
arm_library_packages=(
  libfmt-dev
  libfmt9
  liburing-dev
  liburing2
)

model_packages=(
  gcc
  libc6-dev
  spin
)

lint_packages=(
  "${example_packages[@]}"
  "${optional_packages[@]}"
  "${test_libraries[@]}"
  clang-19
  clang-format-19
  clang-tidy-19
  mypy
  shellcheck
)

docs_packages=(
  doxygen
  python3
)

bench_packages=(
  "${example_packages[@]}"
  libmsgpack-cxx-dev
  libsqlite3-dev
  libboost-dev
  libhiredis-dev
  libnghttp2-dev
  libpq-dev
  libssl-dev
  liburiparser-dev
  libxml2
  openssl
  postgresql-client-15
  redis-tools
  zlib1g-dev
)

runner_packages=(
  python3-tabulate
)

publish_packages=(
  python3-matplotlib
  python3-tabulate
)

# From conda-forge. Its GCC has a system root of its own, so it cannot use Debian's libraries.
oldest_gcc=13
newest_gcc=16
conda_gcc_packages=(
  cli11
  doctest
  fmt
  libboost-headers
  libedit
  libhiredis
  libnghttp2
  libpq
  libseccomp
  libsqlite
  liburing
  msgpack-cxx
  openssl
  uriparser
  zlib
)

# The C++ peers: conda-forge's are current, and Debian's stand in where there is no micromamba.
conda_peer_packages=(
  asio=1.36
  libboost-devel
  tbb-devel
)
peer_packages=(
  libasio-dev
  libtbb-dev
)

foreign_peer_packages=(
  fio
  libcurl4-openssl-dev
  librust-tokio-dev
  libyaml-0-2  # For h2o, which is only unpacked.
  nghttp2-client
)
