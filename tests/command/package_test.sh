#!/usr/bin/env bash
# The tarball is under 60 MiB, and runs from anywhere on its own libraries.
set -euo pipefail
root=$(dirname "$(readlink -f "$0")")/../..
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

"$root/deploy/package" "$BUILD" "$folder"
(($(stat -c %s spindrift-*.tar.gz) < 60 << 20))
mkdir 'some where'
tar -xf spindrift-*.tar.gz -C 'some where' --strip-components 1
ldd 'some where'/bin/* >libraries
if grep -E 'grpc|proto|absl|tbb|assimp|not found' libraries | grep -v 'some where'; then
  echo "those libraries are not in the tarball"
  exit 1
fi
env -i 'some where/bin/spindrift' run 'some where/share/spindrift/examples/pour.yaml' \
  --set spacing=0.05 --frames 3 --out frame.ply
test -s frame.ply
dpkg-deb --contents spindrift_*.deb >contents
grep -q 'usr/bin/spindrift-server' contents
grep -q 'lib/systemd/system/spindrift.service' contents
