# ./dev model: Spin on each model in tests/models.
# shellcheck shell=bash

# Prints Spin's report on a model. The further arguments are for its preprocessor.
search() {
  (cd build/models && spin "${@:2}" -run -O0 -DSAFETY -m100000 -w20 "$1" 2>&1) || true
}

need spin gcc libc6-dev
mkdir -p build/models
cp tests/models/* build/models

for path in tests/models/*.pml; do
  model=${path##*/}
  report=$(search "$model")
  [[ $report == *"errors: 0"* && $report != *"too small"* && $report != *"not completed"* ]] ||
    die "$report"$'\n'"$model fails. For the steps: cd build/models && spin -t -p $model"
  echo "$model: no error in $(awk '/states, stored/ { print $1 }' <<<"$report") states"

  # A model that cannot fail shows nothing, so each names safeguards that it must fail without.
  grep -o 'WITHOUT_[A-Z_]*' "$path" | sort -u | while read -r fault; do
    report=$(search "$model" "-D$fault")
    error=$(grep -Eom1 'pan:1: (assertion violated|invalid end state)' <<<"$report") ||
      die "$report"$'\n'"$model should fail $fault."
    echo "  $fault: ${error#pan:1: }, as it should be"
  done
done
