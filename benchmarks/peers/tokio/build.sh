#!/bin/sh
# Usage: build.sh CARGO CRATES WORK_FOLDER OUTPUT
# Builds offline from Debian's crates, in a copy, since cargo writes its lock file beside the source.
set -eu
mkdir -p "$3"
cp -Rp "$(dirname "$0")/Cargo.toml" "$(dirname "$0")/src" "$3"
"$1" build --quiet --release --offline --manifest-path "$3/Cargo.toml" --target-dir "$3/target" \
  --config 'source.crates-io.replace-with="debian"' --config "source.debian.directory=\"$2\""
cp "$3/target/release/tokio-peer" "$4"
