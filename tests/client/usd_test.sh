#!/usr/bin/env bash
# Runs usd_test.py with the Python that has OpenUSD: the one that `dev` unpacks, or else the user's.
set -euo pipefail
PATH=$BUILD/tools/usd/bin:$PATH
if ! command -v usdchecker >/dev/null || ! python3 -c 'import numpy, pxr' 2>/dev/null; then
  echo "skipped: there is no OpenUSD"
  exit 77
fi
exec python3 -B "$(dirname "$0")/usd_test.py" -v
