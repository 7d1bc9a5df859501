#!/usr/bin/env bash
# GCC 12 may pack a * b - c beside a * b + c into one fused instruction, in spite of
# -ffp-contract=off. That rounds differently from a processor without FMA, and from a GPU.
set -euo pipefail
if [[ $(uname -m) != x86_64 ]] || ! command -v objdump >/dev/null; then
  echo "skipped: needs objdump and an x86-64 build"
  exit 77
fi
objdump --disassemble --demangle --no-show-raw-insn "$BIN/spindrift-server" | awk '
  /^[0-9a-f]+ </ { function_name = $0 }
  /vfmaddsub|vfmsubadd/ { print "reword the arithmetic in " function_name; failed = 1 }
  /vfmadd/ { has_kernels = 1 }
  END { exit failed || !has_kernels }'
