#!/bin/sh
# Fuzzes one target for FUZZ_SECONDS, from its seeds and what earlier runs kept. Needs `cargo install --locked cargo-fuzz`.
set -eu
cd "$(dirname "$0")"
seeds=../crates/formats/tests/samples/$1
mkdir -p "corpus/$1" target/tmp
if [ "$1" = history ]; then
    seeds=target/history-seeds
    mkdir -p $seeds
    for history in $(find ../tests/hadoop/mapreduce/recordings/alone -name '*.jhist.gz'); do
        gzip -dc "$history" >"$seeds/$(basename "$history" .gz)"
    done
fi
RUSTC_BOOTSTRAP=1 TMPDIR=$PWD/target/tmp exec cargo fuzz run --fuzz-dir . --sanitizer none --debug-assertions --codegen-units 16 \
    "$1" "corpus/$1" "$seeds" -- -max_total_time="${FUZZ_SECONDS:-600}" -timeout=120 -print_final_stats=1
