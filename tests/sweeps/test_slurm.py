"""Submitting to a mock of Slurm's commands. `test_executors.py` runs a real Slurm."""

import os

import pytest

import ail
from ail.runs.sweep import SweepDirectory
from ail.sweeps.executors.base import Request
from ail.sweeps.executors.slurm import Slurm
from ail.sweeps.job import Job
from ail.sweeps.options import Options

SBATCH = """#!/bin/sh
env > "$0.variables"
cat "$1" > "$0.script"
[ -e "$0.refusal" ] && cat "$0.refusal" >&2 && exit 1
echo Submitted batch job 7
"""
POLICY = "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
JOBS = [Job("", "", number, [], [], {}, {}, [], 1) for number in range(2)]


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    for name in ("sbatch", "srun", "squeue", "scontrol"):
        (tmp_path / name).write_text(SBATCH if name == "sbatch" else "#!/bin/sh\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    return lambda out="out": Slurm(
        SweepDirectory(tmp_path / out), Request(Options(), None, {"cpu"})
    )


def test_jobs_inherit_the_cluster_and_nothing_of_the_launchers_job(slurm, tmp_path, monkeypatch):
    inherited = ["SLURM_JOB_ID", "SLURM_MEM_PER_CPU", "SBATCH_PARTITION", "CUDA_VISIBLE_DEVICES"]
    for name in [*inherited, "SLURM_CONF"]:
        monkeypatch.setenv(name, "1")
    before = dict(os.environ)
    assert slurm().submit(JOBS) == {0, 1}
    seen = {line.partition("=")[0] for line in (tmp_path / "sbatch.variables").read_text().split()}
    assert seen & {*inherited, "SLURM_CONF"} == {"SLURM_CONF"}
    assert "--partition" not in (tmp_path / "sbatch.script").read_text()
    assert dict(os.environ) == before


def test_an_account_from_a_login_profile_still_holds(slurm, tmp_path, monkeypatch):
    monkeypatch.setenv("SBATCH_ACCOUNT", "lab")
    slurm().submit(JOBS)
    assert "#SBATCH --account=lab\n" in (tmp_path / "sbatch.script").read_text()


@pytest.mark.parametrize(
    "limit", ["AssocGrpSubmitJobsLimit", "QOSGrpSubmitJobsLimit", "QOSMaxSubmitJobPerUserLimit"]
)
def test_a_submit_limit_is_waited_out(limit, slurm, tmp_path):
    (tmp_path / "sbatch.refusal").write_text(f"sbatch: error: {limit}\nsbatch: error: {POLICY}")
    executor = slurm()
    assert executor.submit(JOBS) == set()
    assert limit in executor.poll().note
    (tmp_path / "sbatch.refusal").unlink()
    assert executor.submit(JOBS) == {0, 1}


def test_a_limit_that_will_not_pass_and_a_path_that_slurm_misreads_are_refused(slurm, tmp_path):
    (tmp_path / "sbatch.refusal").write_text(f"QOSMaxWallDurationPerJobLimit\n{POLICY}")
    with pytest.raises(ail.InputError, match="Slurm refused"):
        slurm().submit(JOBS)
    with pytest.raises(ail.InputError, match="one line"):
        slurm("a\nb")
    with pytest.raises(ail.InputError, match="as a pattern"):
        slurm("100%j")
