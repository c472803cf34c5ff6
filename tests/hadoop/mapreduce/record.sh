#!/bin/sh
# Records afresh a folder of recordings/, the uber decisions or Hadoop's defaults:
# record.sh alone | ... | what-if | rest | uber | defaults
set -eu
module=$(dirname "$(realpath "$0")")
recording=$module/recordings/$1
work=$module/target/runs/$1
rm -rf "$work"
mkdir -p "$work"
cd "$work"

JAVA_HOME=$(dirname "$(dirname "$(realpath "$(command -v java)")")")
CLASSPATH=$recording/conf:$module/target/classes:$(cat "$module/target/classpath")
export JAVA_HOME CLASSPATH

isolated() {
    "$module/../isolated.sh" \
        java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Djava.net.preferIPv4Stack=true \
        --add-opens java.base/java.lang=ALL-UNNAMED "$@" 2>log || { echo "failed: see $work/log" >&2; exit 1; }
}

if [ "$1" = uber ]; then
    isolated yarnsim.mapreduce.UberDecisions "$recording.jsonl"
elif [ "$1" = defaults ]; then
    isolated yarnsim.mapreduce.Defaults "$module/../../../crates/model/src/conf/defaults.txt"
elif [ "$1" = what-if ]; then
    while read -r variant settings; do
        # shellcheck disable=SC2086 # Each setting is an argument.
        isolated yarnsim.mapreduce.RunJobs "$recording/plan.json" "$work/$variant" $settings </dev/null
        java yarnsim.mapreduce.KeepFixtures "$work/$variant" "$recording/$variant"
        rm "$recording/$variant/am.jsonl"
    done <"$recording/variants.txt"
elif [ "$1" = rest ]; then
    for scheduler in capacity capacity-absolute fair fifo; do
        isolated -cp "$recording/$scheduler:$CLASSPATH" \
            yarnsim.mapreduce.RestAnswers "$recording/paths.txt" "$recording/$scheduler.jsonl.gz"
    done
else
    isolated yarnsim.mapreduce.RunJobs "$recording/plan.json" "$work"
    java yarnsim.mapreduce.KeepFixtures "$work" "$recording"
fi
