#!/bin/sh
# Runs Hadoop's Scheduler Load Simulator and yarnsim on one trace and one configuration: benchmark.sh YARNSIM.
# Needs GNU time.
#
# SLS listens on every interface, so it runs in namespaces of its own, where loopback is the only network.
set -eu
module=$(dirname "$(realpath "$0")")
yarnsim=$(realpath "$1")
work=$module/target/benchmark
rm -rf "$work"
mkdir -p "$work"
cd "$work"
awk -f "$module/trace.awk" >trace.json
CLASSPATH=$module/conf:$module/target/classes:$(cat "$module/target/classpath")
export CLASSPATH

# measure NAME COMMAND...
measure() {
    name=$1
    shift
    env time -f '%e %U %S %M' -o "$name.time" timeout 600 "$@" >"$name.log" 2>&1 ||
        { echo "failed: see $work/$name.log" >&2; exit 1; }
    awk -v name="$name" '{ printf "%-10s %8.2f %8.2f %9.0f\n", name, $1, $2 + $3, $4 * 1024 / 1e6 }' "$name.time"
}

replay() {
    name=$1
    shift
    measure "$name" "$yarnsim" run --workload trace.json --conf "$module/conf" --out "$name" "$@"
}

echo '             wall s    CPU s   peak MB'
replay yarnsim
# SLS's masters and containers take no time to start or to exit.
replay no-launch -D yarnsim.am.launch-ms=0 -D yarnsim.am.init-ms=0 -D yarnsim.job.setup-ms=0 \
    -D yarnsim.job.commit-ms=0 -D yarnsim.task.exit-ms=0
measure sls unshare --map-root-user --net --uts --pid --mount-proc --kill-child \
    sh -c 'ip link set lo up && hostname localhost && exec "$@"' sh \
    java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Djava.net.preferIPv4Stack=true \
    --add-opens java.base/java.lang=ALL-UNNAMED \
    yarnsim.sls.RunSls trace.json sls

echo '            jobs   SLS mean s   mean s   mean error %   worst %   correlation'
for name in yarnsim no-launch; do
    awk -F, -v name=$name -f "$module/agreement.awk" sls/jobruntime.csv $name/jobs.csv
done
