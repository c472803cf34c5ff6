#!/usr/bin/env bash
# Runs a sweep as a job array on a real single-node Slurm, and checks that it equals the local one byte for byte.
# Usage: run.sh YARNSIM. It needs root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2.
set -euo pipefail

# Slurm gets a network of its own that has only loopback, and a host name that resolves to it. The process namespace
# ends every daemon when this script does.
if [[ -z ${YARNSIM_SLURM_INSIDE:-} ]]; then
  YARNSIM_SLURM_INSIDE=1 exec unshare --net --uts --pid --mount-proc --kill-child "$0" "$@"
fi
ip link set lo up
# Without a second address, glibc takes the network for one without IPv4 and resolves nothing.
ip address add 127.0.0.2/8 dev lo
hostname localhost

yarnsim=$(realpath "$1")
scenario=$(realpath "$(dirname "$0")/../../sim-configs/studies/small-jobs.toml")
desk=$(mktemp -d)
trap '(($? == 0)) || tail -n 20 "$desk"/*.log "$desk"/*.out; rm -rf "$desk"' EXIT
chmod 755 "$desk"
cd "$desk"

mungekey --create --keyfile=munge.key
munged --force --key-file="$desk/munge.key" --socket="$desk/munge.socket" --pid-file="$desk/munge.pid" \
  --log-file="$desk/munge.log" --seed-file="$desk/munge.seed"

export SLURM_CONF=$desk/slurm.conf
mkdir state spool
cat >"$SLURM_CONF" <<CONF
ClusterName=yarnsim
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket=$desk/munge.socket
SlurmUser=root
StateSaveLocation=$desk/state
SlurmdSpoolDir=$desk/spool
SlurmctldPidFile=$desk/slurmctld.pid
SlurmdPidFile=$desk/slurmd.pid
SlurmctldLogFile=$desk/slurmctld.log
SlurmdLogFile=$desk/slurmd.log
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 State=UNKNOWN
PartitionName=main Nodes=localhost Default=YES State=UP
CONF
slurmctld
slurmd

sweep=(sweep "$scenario" --vary scheduler=capacity,fair --vary nodes=4,8 --seeds 3)
"$yarnsim" "${sweep[@]}" --out local >local.txt
"$yarnsim" "${sweep[@]}" --out array --slurm 5
timeout 300 sbatch --wait array/sweep.sbatch

listening=$(ss --listening --tcp --numeric --no-header | awk '{ print $4 }' | sort | xargs)
[[ $listening == "127.0.0.1:6817 127.0.0.1:6818" ]] || { echo "Slurm listens on: $listening" >&2; exit 1; }

"$yarnsim" sweep --resume array >array.txt 2>merge.log
grep "12 runs, 12 done already" merge.log
diff local.txt array.txt
diff --recursive --exclude=sweep.sbatch local array
echo "The $(ls slurm-*.out | wc -l) tasks of the array gave the local sweep's result, byte for byte."
