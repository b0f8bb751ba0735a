"""The part of the Slurm test that runs beside the Slurm that `slurm.sh` has started."""

import os
import shutil
import subprocess
import sys

from tests.sweeps.harness import Harness, until

# The first submission is taken, and yet reports a time-out.
SBATCH = """#!/bin/sh
[ -e "$0.used" ] && exec {real} "$@"
touch "$0.used"
{real} "$@" >/dev/null
echo "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation" >&2
exit 1
"""


def call(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def jobs(states):
    return call("squeue", "--noheader", "--array", f"--states={states}", "--format=%i").split()


def main(sweep):
    shim = sweep.folder / "sbatch"
    shim.write_text(SBATCH.format(real=shutil.which("sbatch")))
    shim.chmod(0o755)
    os.environ["PATH"] = f"{sweep.folder}:{os.environ['PATH']}"
    sweep.order("hold", 500)
    first = sweep.launch("--executor", "slurm")
    sweep.held(2)
    first.kill()
    assert "2 running" in (status := call(sys.executable, "-m", "ail", "status", sweep.out)), status
    assert "1 pending (Resources)" in status, status

    ours = set(jobs("pending,running"))
    assert len(ours) == 4
    second = sweep.launch("--executor", "slurm")
    until(lambda: "pending" in sweep.printed)
    assert set(jobs("pending,running")) == ours

    warned = jobs("running")[0]  # as of its time limit
    call("scancel", "--signal=USR2", warned)
    until(lambda: "Stopping" in (sweep.out / f"slurm/{warned}_0_log.out").read_text())
    sweep.order("hold")
    until(lambda: warned in jobs("pending"))
    call("scontrol", "update", f"jobid={warned}", "starttime=now")  # it would wait two minutes
    assert second.wait(timeout=600) == 0, sweep.printed
    assert "Restarts=1" in call("scontrol", "show", "job", warned)
    assert set(jobs("completed")) == ours


if __name__ == "__main__":
    main(Harness(sys.argv[1]))
