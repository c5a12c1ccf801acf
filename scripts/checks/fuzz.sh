# ./dev fuzz [--seconds N] [TARGET...]: libFuzzer with ASan and UBSan, for N seconds on each target.
# shellcheck shell=bash disable=SC2154  # The lists come from packages.sh and dev.

seconds=20
if [[ ${1-} == --seconds ]]; then
  [[ ${2-} =~ ^[1-9][0-9]*$ ]] || die "--seconds takes a whole number above 0."
  seconds=$2 && shift 2
fi

dir=build/fuzz
use_compiler "${example_packages[@]}" "${optional_packages[@]}" "${test_libraries[@]}"
[[ $CXX == *clang* ]] || die "libFuzzer comes with Clang, and CXX is $CXX."
if [[ $CXX == clang++-19 ]]; then need "${sanitizer_packages[@]}"; fi
use_lld
configure $dir -Doptimization=1 -Dtests=true -Dexamples=false -Dbenchmarks=false "${unity[@]}" \
  -Db_sanitize=address,undefined -Db_lundef=false \
  "-Dcpp_args=-g1 -fno-sanitize-recover=all -fsanitize=fuzzer-no-link"
fuzzer=$dir/tests/fuzz/fuzzer
ninja -C $dir tests/fuzz/fuzzer

targets=("$@")
if (($# == 0)); then mapfile -t targets < <($fuzzer); fi
for target in "${targets[@]}"; do
  # What a run finds stays there, for the next run to go on from.
  corpus=$dir/corpus/$target
  mkdir -p "$corpus"
  # The quarantine is small, so that the cap on memory is about the parser.
  if ! ASAN_OPTIONS=quarantine_size_mb=32 LEAT_FUZZ_TARGET=$target LEAT_FUZZ_SEEDS=$corpus \
    $fuzzer -max_total_time="$seconds" -max_len=8192 -timeout=10 -rss_limit_mb=512 \
    -malloc_limit_mb=16 -artifact_prefix="$corpus-" "$corpus" 2>"$corpus.log"; then
    grep -v '^#[0-9]' "$corpus.log" | tail -n 60 >&2
    die "$target failed. To replay an input: LEAT_FUZZ_TARGET=$target $fuzzer FILE"
  fi
  awk -v target="$target" '$2 == "DONE" {
    printf "%-16s %9d inputs, %5d edges, %s of memory\n", target, substr($1, 2), $4, $NF }' "$corpus.log"
done
