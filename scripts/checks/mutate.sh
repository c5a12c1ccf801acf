# ./dev mutate [WORD...]: plants faults in a copy of the code, and expects a test to catch each.
# ./dev mutate --check: only checks that the lines and tests that the faults name are still there.
# shellcheck shell=bash disable=SC2154  # The lists come from packages.sh.

need python3
mutations=("$python" tests/mutations/run.py)
"${mutations[@]}" check
if [[ ${1-} == --check ]]; then exit; fi

use_compiler "${test_packages[@]}"
unpack "${test_daemons[@]}"
sources . | "${mutations[@]}" plant build/mutate/source
if [[ $CXX == clang++-19 ]]; then use_lld; fi
configure build/mutate/build build/mutate/source -Doptimization=0 -Dwarning_level=0 -Dtests=true \
  -Dexamples=false -Dbenchmarks=false "${unity[@]}"
exec "${mutations[@]}" try build/mutate/build "$@"
