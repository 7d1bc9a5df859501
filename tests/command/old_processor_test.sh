#!/usr/bin/env bash
# On an emulated processor without AVX or FMA, the server runs and gives the same files.
set -euo pipefail
if [[ $(uname -m) != x86_64 ]] || ! command -v qemu-x86_64 >/dev/null; then
  echo "skipped: needs qemu-x86_64 and an x86-64 build"
  exit 77
fi
scene=$(dirname "$(readlink -f "$0")")/../../examples/shapes.yaml
folder=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null; wait; rm -rf "$folder"' EXIT
cd "$folder"

mkfifo ready
qemu-x86_64 -cpu Nehalem "$BIN/spindrift-server" --devices cpu --listen "unix:$folder/socket" \
  --http '' >ready &
read -r line <ready
echo "$line"

small=(run "$scene" --set spacing=0.06 --set frames=8 --progress none)
"$BIN/spindrift" "${small[@]}" --out native/#.ply
qemu-x86_64 -cpu Nehalem "$BIN/spindrift" "${small[@]}" --out old/#.ply --partitions 2 \
  --server "unix:$folder/socket" --stats stats.json
grep -q '"simd_width": 1\b' stats.json
diff -r native old
