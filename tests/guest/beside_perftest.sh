#!/usr/bin/env bash
# beside_perftest.sh BUILD [ROUNDS] prints the rows of an installed perftest and of Assay, which take
# turns between the two guests. It judges nothing, and needs two idle cores.
set -euo pipefail
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")") build=$(realpath "$1")
# shellcheck source=tests/common/shell.sh
source "$here/../common/shell.sh"
# shellcheck source=tests/guest/two_hosts.sh
source "$here/two_hosts.sh"

row() { grep -E '^ (65536|2) '; }

start_hosts "$build"
for _ in $(seq "${2:-7}"); do
  for test in ib_write_bw ib_read_bw ib_write_lat; do
    line="$test -d rxe0 -x 1 -F -n 500"
    on vm2 "$line" >/dev/null &
    on vm2 'until ss -ltn | grep -q :18515; do sleep 0.2; done'
    echo "$test perftest $(on vm1 "$line vm2" | row)"
    wait $!
    echo "$test assay    $(on_both "assay_bench --as=$line" | row)"
  done
done
