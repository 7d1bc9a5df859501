#!/usr/bin/env bash
# Installs the add-on's zip in a real Blender with settings of its own, and runs blender_test.py there.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
command -v blender >/dev/null || { echo "skipped: there is no Blender"; exit 77; }
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
/usr/bin/python3 -B "$here/../../client/python/archives.py" "$folder" >/dev/null
cd "$folder"
# Debian's Blender takes its Python's library from the first python3 on PATH.
env -u PYTHONPATH -u SPINDRIFT_BIN PATH=/usr/bin:/bin HOME="$folder" XDG_CONFIG_HOME="$folder" \
  PYTHONDONTWRITEBYTECODE=1 blender --background --factory-startup --python-exit-code 1 \
  --python "$here/blender_test.py" -- "$@" | grep -v '^Fra:'
