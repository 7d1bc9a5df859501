#!/usr/bin/env bash
# Runs the service's tests against programs that have a sanitizer, and fails on any report.
# Usage: run.sh BUILD_WITH_THE_TESTS BUILD_WITH_THE_SANITIZER [TEST_FILTER]
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
reports=$2/reports
rm -rf "$reports"
mkdir -p "$reports"
export SPINDRIFT_TESTED_BIN=$2/bin
export ASAN_OPTIONS=log_path=$reports/address:allow_user_segv_handler=1
export TSAN_OPTIONS=log_path=$reports/thread:suppressions=$here/thread.suppressions:exitcode=0
export LSAN_OPTIONS=suppressions=$here/leak.suppressions:print_suppressions=0

# A sanitizer's own memory would spoil the one test that weighs the server.
tests='Access.*:CacheCommands.*:Captures.*:Connections.*:Durability.*:Scheduling.*:Service.*'
tests+=':Http.*:SessionCommands.*:Tls.*'
status=0
"$1/bin/product_tests" --gtest_brief=1 --gtest_filter="${3:-$tests}-*CostsLittleMemory*" || status=$?
if compgen -G "$reports/*" >/dev/null; then
  head -n 80 "$reports"/*
  exit 1
fi
exit "$status"
