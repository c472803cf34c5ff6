#!/usr/bin/env bash
# Keeps what a release stores, in the folder named after it, from the inputs that are there.
# Usage, as root: unshare --mount tests/releases/record.sh PATH/TO/yarnsim
set -euo pipefail
yarnsim=$(realpath "$1")
release=$(cd "$(dirname "$0")/$("$yarnsim" --version | cut -d' ' -f2)" && pwd)
# A run folder names its inputs by absolute paths, which are the same for every release.
mount -t tmpfs none /srv
mkdir /srv/study
cd /srv/study
cp -r "$release/inputs" .
cluster=
trap 'if [ -n "$cluster" ]; then kill "$cluster"; fi' EXIT

start_cluster() {
  "$yarnsim" cluster inputs/session.toml --listen 127.0.0.1:0 --speed 50 --attempts --out "$1" 2>"$1.log" &
  cluster=$!
  until YARNSIM_RM=$(grep -om1 '127\.0\.0\.1:[0-9]*' "$1.log"); do sleep 0.1; done
  export YARNSIM_RM
}

stop_cluster() {
  kill "-$1" "$cluster"
  wait "$cluster" || [ "$1" = KILL ]
  cluster=
}

"$yarnsim" run inputs/day.toml --attempts --out replay
"$yarnsim" run inputs/deadlock.toml --out stalled || [ $? = 3 ]

start_cluster live
"$yarnsim" submit --name small --user bo --maps 2 --input 8MiB -D mapreduce.job.ubertask.enable=true
"$yarnsim" submit --workload inputs/reduce-retried.jhist.gz
"$yarnsim" submit --name broken --user etl -D yarnsim.task.failure-rate=1 || [ $? = 1 ]
"$yarnsim" submit --name regretted --user cy --maps 3 --map-time 1h --detach
sleep 1
"$yarnsim" fault kill-am 5
"$yarnsim" fault crash node-6
sleep 2
"$yarnsim" kill 5
"$yarnsim" fault join node-6
"$yarnsim" submit --name left-over --user cy --map-time 10m --detach
sleep 1
stop_cluster TERM

start_cluster interrupted
"$yarnsim" submit --name small --user bo --maps 2 --input 8MiB -D mapreduce.job.ubertask.enable=true
"$yarnsim" submit --name broken --user etl -D yarnsim.task.failure-rate=1 || [ $? = 1 ]
"$yarnsim" submit --name lost --user cy --map-time 10m --detach
sleep 1
stop_cluster KILL

"$yarnsim" sweep inputs/mixed.toml --vary scheduler=capacity,fair --seeds 2 --out sweep

cp -r replay stalled live interrupted sweep "$release"
