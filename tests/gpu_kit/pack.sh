#!/usr/bin/env bash
# Packs the GPU kit.
# Usage: pack.sh PROGRAMS_FOLDER OUTPUT_FOLDER
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
kit=$stage/spindrift-gpu-kit

install --strip -D -t "$kit/bin" "$1"/{spindrift,spindrift-server,engine_tests,gpu_probe}
"$here/../../deploy/bundle" "$kit"
cp -r "$here/../../examples" "$here/scenes" "$kit/"
install "$here/run.sh" "$kit/"
install -m 644 "$here/stages.sh" "$kit/"
mkdir -p "$2"
tar -C "$stage" --owner 0 --group 0 -czf "$2/spindrift-gpu-kit.tar.gz" spindrift-gpu-kit
du -h "$2/spindrift-gpu-kit.tar.gz"
