#!/usr/bin/env bash
# Start a one-machine Slurm that has a network of its own, run a command against it, and stop it.
#
#     tests/sweeps/slurm.sh ail sweep quick --executor slurm
#
# Needs root, and Debian's slurmctld, slurmd, slurm-client and iproute2. The namespace of process
# ids ends every daemon and job when the command does.
set -euo pipefail

if [ "${1:-}" != --inside ]; then
  exec unshare --net --uts --pid --fork --kill-child --mount-proc "$0" --inside "$@"
fi
shift

ip link set lo up
ip address add 127.0.0.2/8 dev lo # with no second address, Slurm's look-ups of names fail
hostname localhost

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
MaxArraySize=3
ReturnToService=2
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=localhost Default=YES MaxTime=INFINITE
CONF
mkdir "$folder/state" "$folder/spool"
slurmctld -D >"$folder/log" 2>&1 &
slurmd -D >>"$folder/log" 2>&1 &

for _ in $(seq 120); do
  if [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]; then
    "$@"
    exit
  fi
  sleep 0.5
done
cat "$folder/log" >&2
exit 1
