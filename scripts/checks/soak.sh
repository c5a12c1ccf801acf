# ./dev soak [--minutes N] [--connections N]: see tests/soak/soak.py.
# shellcheck shell=bash disable=SC2154  # The lists come from packages.sh and dev.

use_compiler "${example_packages[@]}" "${optional_packages[@]}" python3-h2 python3-websockets
configure build/soak -Doptimization=1 -Dtests=false -Dexamples=true -Dbenchmarks=false "${unity[@]}"
ninja -C build/soak examples/web_server examples/proxy
exec "$python" -B tests/soak/soak.py build/soak/examples "$@"
