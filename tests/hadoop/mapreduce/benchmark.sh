#!/bin/sh
# Times Hadoop's parser and yarnsim on the same histories: benchmark.sh YARNSIM [COUNT]. Needs GNU time.
set -eu
module=$(dirname "$(realpath "$0")")
count=${2:-10000}
work=$module/target/benchmark
CLASSPATH=$module/target/classes:$(cat "$module/target/classpath")
export CLASSPATH
hadoop=org.apache.hadoop.mapreduce.jobhistory.HistoryBenchmark

# Prints the command's user and system seconds, and its peak memory in KiB.
measure() {
    env time -f '%U %S %M' -o "$work/time" "$@" >"$work/out" 2>"$work/log" || { cat "$work/log" >&2; exit 1; }
    cat "$work/time"
}

echo 'histories    read MB   Hadoop CPU s   yarnsim CPU s   ratio   Hadoop MB   yarnsim MB'
for kind in binary json configured; do
    rm -rf "$work"
    java $hadoop copy "$module/recordings" "$work/done" "$count" $kind
    bytes=$(du --summarize --bytes --count-links "$work/done" | cut -f 1)
    theirs=$(measure java $hadoop parse "$work/done")
    ours=$(measure "$1" usage "$work/done" --json)
    [ "$(awk '/"jobs":/ { jobs += $2 } END { print jobs }' "$work/out")" = "$count" ] || { echo 'jobs were lost' >&2; exit 1; }
    echo "$kind $bytes $theirs $ours" | awk '{
        printf "%-10s %9.0f %14.1f %15.1f %7.1f %11.0f %12.0f\n",
            $1, $2 / 1e6, $3 + $4, $6 + $7, ($3 + $4) / ($6 + $7), $5 * 1024 / 1e6, $8 * 1024 / 1e6
    }'
done
rm -rf "$work"
