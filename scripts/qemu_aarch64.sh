#!/usr/bin/env bash
# Runs an AArch64 program under qemu-user. A test program leaves out what qemu cannot run.
set -euo pipefail

cases=(
  # qemu turns vfork into fork, so posix_spawn returns before the program has started or failed to.
  'a command that cannot start says why*'
  'a script that was saved with CRLF*'
  'a body may stop reading*'
  # qemu has no seccomp.
  'where a filter refuses io_uring*'
  # These take too long when emulated, as do the tuner's simulated backends.
  'handlers that run programs do not run out of descriptors'
  'against rate limits drawn at random*'
)

if [[ $1 == *_test ]]; then
  set -- "$@" "--test-case-exclude=$(IFS=, && echo "${cases[*]}")" '--source-file-exclude=*/tuning/*'
fi
exec qemu-aarch64 -L /usr/aarch64-linux-gnu "$@"
