#!/usr/bin/env bash
# Runs one TypeScript test file. BIN is the folder of the built programs.
# Usage: tests/viewer/run.sh NAME
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
if grep -q browserTest "tests/viewer/$1_test.ts" && ! command -v chromium >/dev/null; then
  echo "skipped: there is no chromium"
  exit 77
fi
node_modules/.bin/esbuild "tests/viewer/$1_test.ts" --bundle --packages=external --platform=node \
  --format=esm | node --input-type=module "${@:2}" -
