# ./dev mutate [WORD...]: breaks a copy of the code, a place at a time, and expects a test to fail.
# shellcheck shell=bash disable=SC2154  # The lists come from packages.sh.

use_compiler "${test_packages[@]}" rsync
unpack "${test_daemons[@]}"
mkdir -p build/mutate/source
sources . | rsync --checksum --perms --files-from=- . build/mutate/source
if [[ $CXX == clang++-19 ]]; then use_lld; fi
configure build/mutate/build build/mutate/source -Doptimization=0 -Dtests=true -Dexamples=false \
  -Dbenchmarks=false "${unity[@]}"
exec "$python" tests/mutations/run.py build/mutate/source build/mutate/build "$@"
