#!/usr/bin/env bash
# Gets leat by one route, as a user would, and builds and runs two programs outside the checkout:
# the README's example, and user/parts.cpp, which uses each of the optional $PARTS.
set -euo pipefail
route=$1 source_root=$2 build_root=$3 prefix=$4
read -ra parts <<<"${PARTS?}"
parts_on=("${parts[@]/%/=enabled}")
quickly=(--auto-features=disabled -Dunity=on -Dunity_size=100)
# As a user's own build may: leat's thread-locals must be shared with its libraries all the same.
read -ra user_flags <<<"$CXXFLAGS -fvisibility=hidden"
unset CXXFLAGS

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$source_root/tests/install/user/." "$work"
cd "$work"
awk '/^```$/ && inside { exit } inside { print } /^```cpp$/ { inside = 1 }' \
  "$source_root/README.md" >app.cpp

fail() { echo "$*" >&2 && exit 1; }

run_programs_in() {
  printf 'mill\r\nwater\nleat' | "$1/app" >actual
  printf '%s has %s letters\n' mill 4 water 5 leat 4 | diff - actual
  "$1/parts" </dev/null | sort >actual
  printf '%s\n' "$VERSION" "${parts[@]}" | sort | diff - actual
}

# Makes a git repository of the sources as they are, whether committed or not.
make_repository() {
  mkdir repository
  tar -cC "$source_root" --anchored --exclude={./.git,./.cache,'./build*'} \
    --exclude-tag-all=build.ninja . | tar -xC repository
  git -C repository init --quiet
  git -C repository add --all
  git -C repository -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false \
    commit --quiet --no-verify --message=Test
}

pc_folder() { dirname "$(find "$1" -name leat.pc)"; }

use_pkg_config() {
  local folder flags
  folder=$(pc_folder "$1")
  local -x PKG_CONFIG_PATH=$folder${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
  local -x LD_LIBRARY_PATH=$folder/..${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  pkg-config --exact-version="$VERSION" leat
  mkdir pkg-config
  read -ra flags <<<"$(pkg-config --cflags --libs leat) ${LDFLAGS-}"
  "$CXX" -std=c++20 "${user_flags[@]}" app.cpp "${flags[@]}" -o pkg-config/app
  read -ra flags <<<"$(pkg-config --cflags --libs "${parts[@]/#/leat-}" leat) ${LDFLAGS-}"
  "$CXX" -std=c++20 "${user_flags[@]}" parts.cpp "${flags[@]}" -o pkg-config/parts
  run_programs_in pkg-config
}

# In a program that uses every part, one part's flags could make up for what another's lack.
link_each_part_alone() {
  local folder part flags
  folder=$(pc_folder "$1")
  local -x PKG_CONFIG_PATH=$folder${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
  "$CXX" -c -x c++ - -o empty.o <<<'int main() {}'
  for part in "${parts[@]}"; do
    read -ra flags <<<"$(pkg-config --libs "leat-$part") ${LDFLAGS-}"
    "$CXX" "${user_flags[@]}" empty.o -Wl,--whole-archive "-lleat-$part" -Wl,--no-whole-archive \
      "${flags[@]}" -o alone
  done
}

use_cmake_after_moving() {
  mv "$1" "moved away"
  cmake -S . -B cmake -G Ninja -DCMAKE_CXX_FLAGS="${user_flags[*]}" \
    -DCMAKE_PREFIX_PATH="$work/moved away;$(pkg-config --variable=prefix fmt)"
  cmake --build cmake
  run_programs_in cmake
}

test_installed() {
  meson install -C "$build_root" --no-rebuild --quiet --destdir "$work/root"
  find root -name '*.pc' -exec sed -i "s|^prefix=.*|prefix=$work/root$prefix|" {} +
  use_pkg_config "$work/root"
  link_each_part_alone "$work/root"
  use_cmake_after_moving "root$prefix"
}

# Shared libraries, since the other routes have the default, which is static.
test_tarball() {
  local options=("${quickly[@]}" --buildtype=plain -Dtests=false -Dexamples=false)
  make_repository
  meson setup dist repository "${options[@]}"
  meson dist -C dist --no-tests
  tar -xf "dist/meson-dist/leat-$VERSION.tar.xz"
  meson setup library "leat-$VERSION" "${options[@]}" "${parts_on[@]/#/-D}" \
    --prefix="$work/root" --libdir=lib --default-library=shared
  meson install -C library --quiet
  rm -rf repository library "leat-$VERSION"

  use_pkg_config "$work/root"
  readelf --dynamic pkg-config/app | grep -F "[libleat.so.${VERSION%.*}]"
  objdump --syms --demangle pkg-config/{app,parts} >symbols
  # Writable data that the linker has made local, or has left hidden.
  if grep -E '\.t?(bss|data)\s+\w+\s+(\.hidden )?leat::' symbols | grep -E '^\w+ l|\.hidden'; then
    fail "The program has its own copy of this state. Give it default visibility."
  fi
  use_cmake_after_moving root
}

test_wrap() {
  make_repository
  mkdir subprojects
  cat >subprojects/leat.wrap <<END
[wrap-git]
url = file://$work/repository
revision = HEAD

[provide]
dependency_names = leat, leat-http, leat-rpc, leat-terminal, leat-tls, leat-redis, leat-postgres,
  leat-websocket
END
  meson setup wrap "${quickly[@]}" "${parts_on[@]/#/-Dleat:}" -Dparts="$PARTS" \
    --force-fallback-for=leat -Dleat:cpp_std=c++17 | tee setup.log
  if grep -iE 'doctest|CLI11' setup.log; then fail "leat looked for what only its tests need."; fi
  if grep -E 'leat/(tests|examples)/' wrap/compile_commands.json; then fail "leat builds these."; fi
  ninja -C wrap
  run_programs_in wrap
}

"test_$route"
