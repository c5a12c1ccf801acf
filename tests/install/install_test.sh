#!/usr/bin/env bash
# Installs leat into an empty folder, and builds the README's example against that as a user would.
set -euo pipefail
source_root=$1 build_root=$2 prefix=$3 libdir=$4
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

meson install -C "$build_root" --no-rebuild --quiet --destdir "$work/root"
installed=$work/root$prefix
export LD_LIBRARY_PATH=$installed/$libdir${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
awk '/^```$/ && inside { exit } inside { print } /^```cpp$/ { inside = 1 }' \
  "$source_root/README.md" >app.cpp

check() {
  printf 'mill\r\nwater\nleat' | "$1" >actual
  printf '%s has %s letters\n' mill 4 water 5 leat 4 | diff - actual
}

sed -i "s|^prefix=.*|prefix=$installed|" "$installed/$libdir/pkgconfig/leat.pc"
export PKG_CONFIG_PATH=$installed/$libdir/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
read -ra flags < <(pkg-config --cflags --libs leat)
"$CXX" -std=c++20 -Wall -Wextra -Wpedantic -Wconversion -Werror app.cpp "${flags[@]}" -o app
check ./app

cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.18)
project(app CXX)
find_package(leat REQUIRED)
add_executable(app app.cpp)
target_link_libraries(app leat::leat)
END
cmake -S . -B cmake -G Ninja -Dleat_DIR="$installed/$libdir/cmake/leat" \
  -DCMAKE_PREFIX_PATH="$(pkg-config --variable=prefix fmt)" >/dev/null
cmake --build cmake
check cmake/app
