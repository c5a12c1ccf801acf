# ./dev simulate [--seeds N] [--from N] [--loops N]: random programs, optimised and with assertions.
# shellcheck shell=bash disable=SC2154  # The lists come from packages.sh.

# With loops, the programs run on that many real threads instead of on virtual time.
declare -A given=([--seeds]=1000000 [--from]=0 [--loops]=0)
while (($#)); do
  [[ $1 =~ ^--(seeds|from|loops)$ && ${2-} =~ ^[0-9]{1,19}$ ]] ||
    die "Usage: ./dev simulate [--seeds N] [--from N] [--loops N]"
  given[$1]=$2
  shift 2
done

use_compiler "${example_packages[@]}" "${test_libraries[@]}"
configure build/simulate -Doptimization=2 -Db_ndebug=false -Dtests=true -Dexamples=false -Dbenchmarks=false
ninja -C build/simulate tests/simulation/simulation
exec build/simulate/tests/simulation/simulation "${given[--from]}" "${given[--seeds]}" "${given[--loops]}"
