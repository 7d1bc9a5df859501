#!/usr/bin/env bash
# Fuzzes the expression compiler and its machine, under the address and undefined-behaviour
# sanitizers. Arguments go to libFuzzer: `-runs=-1 -max_total_time=600` fuzzes for ten minutes.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
if ! command -v clang++-14 >/dev/null; then
  echo "skipped: needs clang++-14"
  exit 77
fi
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

read -ra libraries <<<"$(pkg-config --libs absl_statusor absl_strings absl_str_format)"
clang++-14 -std=c++20 -O1 -gline-tables-only -I. -ffp-contract=off -o "$folder/fuzzer" \
  -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
  tests/gpu/expression_fuzzer.cc gpu/expression/*.cc "${libraries[@]}"

# Every word in quotes in the compiler is one that the fuzzer may put in.
grep -ohE '"[a-z0-9]+"' gpu/expression/*.cc | sort -u >"$folder/words"
mkdir "$folder/corpus"
echo -n 'age > 1 && !n ? [1e3, -heat ^ 2, .5] : mix(home, noise(position), random(id % 3)).x' \
  >"$folder/corpus/seed"
"$folder/fuzzer" -seed=1 -runs=100000 -max_len=5000 -dict="$folder/words" -verbosity=0 \
  -print_final_stats=1 -artifact_prefix="${BUILD:-build}/" "$@" "$folder/corpus"
