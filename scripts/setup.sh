# How ./dev gets packages, a compiler and a build folder.
# shellcheck shell=bash disable=SC2154  # The lists come from packages.sh.

tools=$PWD/build/tools
PATH=$PATH:/usr/sbin:$tools/debian/usr/bin:$tools/debian/usr/sbin
# Debian keeps PostgreSQL's server out of the usual folders.
PATH=$PATH:/usr/lib/postgresql/15/bin:$tools/debian/usr/lib/postgresql/15/bin

say() { echo "dev: $*" >&2; }
die() { say "$@" && exit 1; }
on_debian() { command -v dpkg-query >/dev/null && command -v apt-get >/dev/null; }

# Debian's Python modules are invisible to any other Python that comes first in PATH.
# shellcheck disable=SC2034
if on_debian; then python=/usr/bin/python3; else python=python3; fi

# The project's files whose paths match a regular expression.
sources() {
  find . \( -path './build*' -o -name .git -o -name .cache \) -prune -o -type f -printf '%P\n' |
    grep -E "$1"
}

apt_as_root() {
  local sudo=()
  if ((EUID != 0)); then
    command -v sudo >/dev/null || return 1
    sudo=(sudo)
  fi
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@" >/dev/null
}

# Installs those of the packages that are missing, and fails if it cannot.
want() {
  if ! on_debian; then
    say "This is not Debian, so nothing is installed. The command uses what Debian calls: $*"
    return
  fi
  local package missing=()
  for package; do
    dpkg-query -Wf '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  # One broken source fails the update, though the others may have all that is wanted.
  apt_as_root update || true
  apt_as_root install -y --no-install-recommends "${missing[@]}" && return
  say "Could not install. As root, run: apt-get update && apt-get install ${missing[*]}"
  return 1
}

need() { want "$@" || exit 1; }

# Puts each PROGRAM:PACKAGE in PATH without installing the package, so that no service starts.
unpack() {
  local entry folder=$tools/debian
  for entry; do
    local program=${entry%:*} package=${entry#*:}
    command -v "$program" >/dev/null && continue
    if on_debian; then
      say "Unpacking $package into build/tools, for $program"
      mkdir -p "$folder"
      (cd "$folder" && download "$package" && dpkg -x "$package"_*.deb . && rm "$package"_*.deb) &&
        mend_link "$folder" "/usr/bin/$program" && command -v "$program" >/dev/null && continue
    fi
    say "Carrying on without $program."
  done
}

# A package may hold only a link to an installed program, as redis-server's does to redis-tools'.
mend_link() {
  local folder=$1 path=$2
  [[ -L $folder$path && ! -e $folder$path ]] || return 0
  ln -sf "$(cd "$(dirname "$path")" && realpath -s "$(readlink "$folder$path")")" "$folder$path"
}

download() {
  local command=(apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$1")
  "${command[@]}" 2>/dev/null || { apt_as_root update && "${command[@]}"; }
}

# Unpacks the arm64 builds of packages in a folder. apt keeps its lists there too, so the system's
# own architectures stay as they are.
unpack_for_arm() {
  local root=$1 packages=("${@:2}") package
  [[ $(cat "$root/.packages" 2>/dev/null) != "${packages[*]}" ]] || return 0
  say "Unpacking ${packages[*]} for arm64 into ${root#"$PWD"/}"
  rm -rf "$root"
  mkdir -p "$root/apt/lists/partial"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o Dir::State="$root/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$root/apt"
    -o APT::Sandbox::User="$(id -un)" -o Acquire::Retries=0 -o Acquire::Languages=none)
  "${apt[@]}" update 2>/dev/null || true
  (cd "$root/apt" && "${apt[@]}" download "${packages[@]}") || die "Could not download them."
  for package in "$root"/apt/*.deb; do dpkg -x "$package" "$root"; done
  rm -r "$root/apt"
  echo "${packages[*]}" >"$root/.packages"
}

# Keeps conda-forge packages in build/tools/NAME and puts their programs last in PATH.
# Fails where there is no micromamba.
conda_env() {
  local prefix=$tools/$1 packages=("${@:2}")
  if [[ $(cat "$prefix/.packages" 2>/dev/null) != "${packages[*]}" ]]; then
    command -v micromamba >/dev/null || return 1
    say "Installing ${packages[*]} from conda-forge into build/tools/$1"
    rm -rf "$prefix"
    micromamba create -qy -p "$prefix" --override-channels -c conda-forge "${packages[@]}" || return
    echo "${packages[*]}" >"$prefix/.packages"
  fi
  PATH=$PATH:$prefix/bin
}

is_supported() {
  "$1" -E -x c++ - >/dev/null 2>&1 <<'END'
#if defined(__clang__) ? __clang_major__ < 19 : __GNUC__ < 13
#error
#endif
END
}

# Sets CXX, unless the user has, and a CC to match. Installs the compiler and the given packages.
use_compiler() {
  local candidate
  for candidate in clang++-19 clang++ g++; do
    if [[ -z ${CXX-} ]] && is_supported $candidate; then CXX=$candidate; fi
  done
  if [[ -z ${CXX-} ]]; then
    on_debian || die "leat needs GCC 13 or Clang 19, or later, and what Debian calls: $*"
    CXX=clang++-19
    set -- clang-19 "$@"
  fi
  need "$@"
  case $CXX in
    *clang++*) CC=${CXX/clang++/clang} ;;
    *g++*) CC=${CXX/g++/gcc} ;;
  esac
  export CXX CC
}

# GNU ld takes about a second over each sanitized program.
use_lld() {
  if on_debian && want lld-19; then export CXX_LD=${CXX_LD:-lld-19}; fi
}

conda_gcc_env() { conda_env "gcc$1" "gxx=$1" "${conda_gcc_packages[@]}"; }

use_conda_gcc() {
  local prefix=$tools/gcc$1
  conda_gcc_env "$1" ||
    die "This GCC comes from conda-forge, through micromamba. To use your own, set CXX instead."
  CXX=$prefix/bin/g++
  # Its libraries need the newest libstdc++, which is there at run time but is not the one linked.
  export LDFLAGS="-Wl,--allow-shlib-undefined ${LDFLAGS-}"
  export BOOST_ROOT=$prefix PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig:$prefix/share/pkgconfig
}

# Peers are optional: the runner names the ones that it has to skip.
use_peers() {
  if conda_env peers "${conda_peer_packages[@]}"; then
    export BOOST_ROOT=$tools/peers
    # Only these two: the rest of that folder would replace the system's libraries.
    mkdir -p "$tools/peers/pkgconfig"
    find "$tools/peers"/{lib,share} \( -name asio.pc -o -name tbb.pc \) \
      -exec ln -sft "$tools/peers/pkgconfig" {} +
    export PKG_CONFIG_PATH=$tools/peers/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
  else
    want "${peer_packages[@]}" || true
  fi
}

use_foreign_peers() {
  local packages=("${foreign_peer_packages[@]}")
  if conda_env go go-nocgo; then PATH=$tools/go/bin:$PATH; fi
  command -v go >/dev/null || packages+=(golang-go)
  command -v cargo >/dev/null || packages+=(cargo)
  want "${packages[@]}" || true
}

# Sets up a build folder: afresh if the compiler or an option has changed, and again if a package
# has come that meson may have looked for in vain.
configure() {
  local dir=$1 settings="$CXX ${CXX_LD-} ${PKG_CONFIG_PATH-} ${LDFLAGS-} $*"
  local command=(meson setup --buildtype=custom -Ddebug=false "$@")
  if [[ $(cat "$dir/.settings" 2>/dev/null) != "$settings" ]]; then
    rm -rf "$dir"
  elif [[ -n $(find /var/lib/dpkg/status "$tools"/*/.packages -newer "$dir/.settings" 2>/dev/null) ]]; then
    command+=(--reconfigure)
  else
    ninja -C "$dir" build.ninja >/dev/null || ninja -C "$dir" build.ninja
    return
  fi
  say "Setting up $dir with $CXX"
  local output
  output=$("${command[@]}" 2>&1) || die "$output"
  echo "$settings" >"$dir/.settings"
}
