#!/usr/bin/env bash
# with_postgres.sh COMMAND...
#
# Runs a command beside a PostgreSQL server of its own, which lives in a temporary folder and listens
# only on a socket there. PGHOST, PGUSER and PGDATABASE lead to it, and LEAT_POSTGRES names the
# folder. Its status is the command's, or 77 if there is no server to be found.
#
# A server that ends is started again, unless the file $LEAT_POSTGRES/hold exists. Everyone is let in
# without a password, apart from a role named "guarded".
set -euo pipefail
unset "${!PG@}"

find_programs() {
  local server
  for server in "$(command -v postgres)" /usr/lib/postgresql/*/bin/postgres; do
    [[ -x $server ]] && dirname "$(realpath "$server")" && return
  done
}

# A server that ./dev has only unpacked may lie where no other user can reach it.
copy_programs() {
  local version=${programs%/bin}
  local root=${version%/lib/postgresql/*}
  tar -cC "$root" --exclude=bitcode {lib,share}/postgresql/"${version##*/}" | tar -xC "$folder"
  programs=$folder/lib/postgresql/${version##*/}/bin
}

serve() {
  local server=''
  trap '[[ -z $server ]] || kill -QUIT "$server" 2>/dev/null; wait; exit' TERM
  while true; do
    "${as_user[@]}" "$programs/postgres" -D data -k "$folder" -h '' -c jit=off \
      -c max_connections=150 >>log 2>&1 &
    server=$!
    wait "$server" || true
    server=''
    while sleep 0.02 && [[ -e hold ]]; do :; done
  done
}

await_server() {
  for _ in {1..1500}; do
    grep -qs '^ready' "$folder/data/postmaster.pid" && return
    sleep 0.02
  done
  cat "$folder/log" >&2 && exit 1
}

clean_up() {
  local job
  for job in $(jobs -p); do kill "$job" 2>/dev/null || true; done
  wait
  rm -rf "$folder"
}

programs=$(find_programs) || { echo "skipped: PostgreSQL's server is not installed" >&2 && exit 77; }
# Not in TMPDIR, whose path may be too long for a socket, or closed to the server's user.
folder=$(mktemp -d /tmp/leat-postgres-XXXXXX)
trap clean_up EXIT

# The server refuses to run as root.
as_user=(env)
if ((EUID == 0)); then
  as_user=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
  "${as_user[@]}" test -x "$programs/postgres" || copy_programs
  chown -R nobody "$folder"
fi

(cd "$folder" && "${as_user[@]}" "$programs/initdb" -D data -U postgres -A trust -E UTF8 \
  --locale=C --no-sync >log)
printf 'local all %s\n' 'guarded scram-sha-256' 'all trust' >"$folder/data/pg_hba.conf"
(cd "$folder" && serve) &
await_server

# In the background, so that a signal to this script is acted on at once.
LEAT_POSTGRES=$folder PGHOST=$folder PGUSER=postgres PGDATABASE=postgres "$@" <&0 &
wait $!
