#!/bin/sh
# Captures the cluster that cluster.sh has started, and sets that beside the cluster's own files: check.sh YARNSIM
set -eu
yarnsim=$1
standby=https://localhost:18090 active=https://localhost:28090 history=https://localhost:19890
servers="$standby $active --history $history --spark-history http://localhost:18080"

# refused WORDS ARGUMENT...
refused() {
    words=$1
    shift
    if "$yarnsim" capture --out refused "$@" 2>refusal; then exit 1; fi
    grep "$words" refusal
}

cookie() {
    curl -s --cacert ca.pem --negotiate -u : -o /dev/null -c - "$1" |
        awk '$6 == "hadoop.auth" { sub(/.*hadoop.auth\t/, ""); print "Cookie: hadoop.auth=" $0 }'
}

echo "== An unknown authority, no ticket, and a standby alone are refused"
refused 'with --ca-cert' $active
refused 'it wants Kerberos' $active --ca-cert ca.pem
kinit -k -t operator.keytab operator
YARNSIM_HEADER=$(cookie $active/ws/v1/cluster/info)
YARNSIM_HISTORY_HEADER=$(cookie $history/ws/v1/history/info)
export YARNSIM_HEADER YARNSIM_HISTORY_HEADER
refused "redirects to $active" $standby --ca-cert ca.pem

echo "== Capture, run and validate"
rm -rf cluster anonymous anonymous.names.json runs
# shellcheck disable=SC2086 # Each word is an argument.
"$yarnsim" capture $servers --ca-cert ca.pem --out cluster | tee said
grep -q '3 applications: 3 new, 3 with their tasks' said
grep 'may be missing' cluster/jobs/capture.json
"$yarnsim" run cluster
"$yarnsim" validate cluster

echo "== The jobs are those of the cluster's own histories and event logs"
"$yarnsim" usage --by job --csv cluster/jobs/mapreduce >captured.csv
"$yarnsim" usage --by job --csv staging/history >own.csv
"$yarnsim" usage --by job --csv cluster/jobs/spark >>captured.csv
"$yarnsim" usage --by job --csv events >>own.csv
diff own.csv captured.csv
"$yarnsim" run --conf cluster/conf --topology cluster/nodes.json --workload staging/history events cluster/jobs/apps.json \
    --out runs/own >/dev/null
diff runs/own/jobs.csv runs/0001/jobs.csv

echo "== No secret is stored, and no name with --anonymise"
# shellcheck disable=SC2086
"$yarnsim" capture $servers --ca-cert ca.pem --out anonymous --anonymise
content() {
    find "$1" -name '*.gz' -exec gzip -dc {} + -o -name '*.zstd' -exec zstd -dc {} + -o -type f -exec cat {} +
}
content cluster >cluster.txt
content anonymous >anonymous.txt
grep -q carmen cluster.txt
if grep -e must-not-be-stored -e for-this-test -e hadoop.auth -e "$PWD" cluster.txt anonymous.txt; then exit 1; fi
if grep -e carmen -e quarterly -e 'Sleep job' -e node-1 anonymous.txt; then exit 1; fi
"$yarnsim" run anonymous >/dev/null
[ "$(cut -d, -f11-13 runs/0001/jobs.csv)" = "$(cut -d, -f11-13 runs/0002/jobs.csv)" ]
echo "== All is well"
