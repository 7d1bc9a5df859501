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
printf '#include "%s"\n' gpu/expression/*.cc tests/gpu/expression_fuzzer.cc >"$folder/unit.cc"
clang++-14 -std=c++20 -O1 -gline-tables-only -I. -Icmake/include -ffp-contract=off \
  -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
  -o "$folder/fuzzer" "$folder/unit.cc" "${libraries[@]}"

# Every quoted word in the compiler's source goes into the fuzzer's dictionary.
grep -ohE '"[a-z0-9]+"' gpu/expression/*.cc | sort -u >"$folder/words"
mkdir "$folder/corpus"
echo -n 'age > 1 && !n ? [1e3, -heat ^ 2, .5] : mix(home, noise(position), random(id % 3)).x' \
  >"$folder/corpus/seed"
"$folder/fuzzer" -seed=1 -runs=100000 -max_len=5000 -dict="$folder/words" -verbosity=0 \
  -print_final_stats=1 -artifact_prefix="${BUILD:-build}/" "$@" "$folder/corpus"
