#!/usr/bin/env bash
# Three ranks, each in a network namespace of its own, talk over TCP and give one rank's files.
set -euo pipefail
examples=$(dirname "$(readlink -f "$0")")/../../examples
skip() { echo "skipped: $1"; exit 77; }
[[ -f $BIN/../lib/spindrift/libspindrift-mpi.so ]] || skip "this build has no MPI"
prefix=spindrift$$-
ip netns add "${prefix}1" 2>/dev/null || skip "network namespaces cannot be made here"
work=$(mktemp -d)
clear_away() {
  for host in 1 2 3; do
    ip netns pids "$prefix$host" 2>/dev/null | xargs -r kill -KILL || true
    ip netns delete "$prefix$host" 2>/dev/null || true
  done
  rm -rf "$work"
}
trap clear_away EXIT
cd "$work"

ip -n "${prefix}1" link add lan type bridge
for host in 2 3; do
  ip netns add "$prefix$host"
  ip -n "${prefix}1" link add "to$host" type veth peer name lan netns "$prefix$host"
  ip -n "${prefix}1" link set "to$host" master lan up
done
for host in 1 2 3; do
  ip -n "$prefix$host" address add "10.77.0.$host/24" dev lan
  ip -n "$prefix$host" link set lan up
  ip -n "$prefix$host" link set lo up
done

# In place of ssh. Each host has its own name and its own temporary folder.
cat >enter <<SCRIPT
#!/bin/sh
host=\${1##*.}
shift
mkdir -p "$work/\$host"
TMPDIR=$work/\$host exec ip netns exec "$prefix\$host" unshare --uts sh -c "hostname host\$host; \$*"
SCRIPT
chmod +x enter
./enter 1 exec mpirun --allow-run-as-root --bind-to none --host 10.77.0.1,10.77.0.2,10.77.0.3 -n 3 \
  --mca plm_rsh_agent "$work/enter" --mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include lan \
  --mca oob_tcp_if_include lan "$BIN/spindrift-server" --listen "unix:$work/socket" --http=off \
  --threads 1 --log-level error >said </dev/null &
for ((tries = 0; tries < 300; ++tries)); do
  grep -q 'ranks: 3' said && break
  sleep 0.1
done
grep 'ranks: 3' said

# Between them: liquid round a mesh, emitters, whitewater, cloth, soft and rigid bodies.
for scene in pour:0.04 breakers:0.12 flag:0.1 jelly:0.05 floating-rigid:0.08; do
  run() {
    "$BIN/spindrift" run "$examples/${scene%:*}.yaml" --set "spacing=${scene#*:}" --set frames=5 \
      --set solver.substeps=24 --progress none "$@"
  }
  run --out "alone/$scene.#.ply"
  run --out "spread/$scene.#.ply" --server "unix:$work/socket"
done
diff -r alone spread
received=$(ip netns exec "${prefix}3" cat /sys/class/net/lan/statistics/rx_bytes)
echo "the third host received $received bytes"
((received > 1000000))
