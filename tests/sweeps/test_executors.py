"""Real launchers, workers and clusters. Runs are held at chosen steps, so no test is a race."""

import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from ail.cli.main import main
from ail.runs.directory import RunDirectory
from tests.helpers import contents
from tests.sweeps.harness import Harness, alive, until


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """The sweep, run by one worker with nothing going wrong."""
    sweep = Harness(tmp_path_factory.mktemp("whole")).write()
    assert sweep.run("--workers", "1") == 0, sweep.printed
    return sweep


@pytest.fixture
def sweep(tmp_path, whole):
    with contextlib.closing(Harness(tmp_path).write()) as harness:
        yield harness


def test_a_sweep_runs_the_users_module_and_ends_in_a_table(whole):
    assert "fast reward.function.scale=0.5" in whole.printed
    assert "4 of 4 runs done" in whole.printed
    config = RunDirectory(whole.out / "runs/00000-hopper-seed3").read_config()
    assert (config["seed"], config["demos"]["seed"]) == (3, 3)
    assert config["reward"]["function"] == {"name": "meddler:Scaled", "scale": 0.5}
    assert list(config["sources"]) == ["meddler:Scaled"]


@pytest.mark.slow
def test_twenty_kills_of_a_growing_sweep_lose_and_repeat_nothing(sweep, whole):
    # Seeds are added, a finished one is dropped and brought back, and the method is renamed.
    edits = {
        4: {"seeds": [0, 1]},
        9: {"seeds": [0, 1, 2]},
        13: {"seeds": [1, 2, 3]},
        16: {"seeds": [1, 2, 3], "methods": {"renamed": "fast"}},
        19: {},
    }
    generator, ended = random.Random(0), set()
    sweep.write(seeds=[0]).order("hold", 0)
    launcher = sweep.launch("--workers", "2")
    for kill in range(1, 21):
        if kill % 3 == 1:  # in training, where the others mostly fall in starting up
            sweep.held()
        sweep.order("hold", kill * 115)
        time.sleep(generator.uniform(0, 0.2 if kill % 3 == 1 else 1.5))
        workers = psutil.Process(launcher.pid).children()
        if workers and generator.random() < 0.6 and kill not in edits:
            with contextlib.suppress(psutil.NoSuchProcess):
                generator.choice(workers).kill()
        else:
            launcher.kill()
            launcher.wait()
            until(lambda: not any(alive(worker.pid) for worker in workers))  # noqa: B023
            if kill in edits:
                sweep.write(**edits[kill])
            launcher = sweep.launch("--workers", "2")
        with contextlib.suppress(FileNotFoundError):  # a run was moved while they were read
            ended |= set(sweep.results().values())
    sweep.order("hold")
    assert launcher.wait(timeout=600) == 0, sweep.printed
    assert ended
    assert ended <= set(sweep.results().values())
    assert sweep.outcomes() == whole.outcomes()
    assert not list(sweep.out.rglob("*checkpoint*"))
    assert not list(sweep.out.glob("superseded/*/config.yaml"))


@pytest.mark.slow
def test_crashes_and_hangs_are_recorded_and_a_flag_retries_them(sweep, whole, capsys):
    sweep.order("crash", 0)
    sweep.order("raise", 1)
    sweep.order("hold", 1200 + 500)
    launcher = sweep.launch("--workers", "2")
    sweep.held(2)

    assert sweep.run() == 2
    assert "another process is running" in sweep.printed
    assert main(["status", str(sweep.out)]) == 0
    status = capsys.readouterr().out
    assert "0 of 4 runs done, 2 running, 0 diverged, 2 failed" in status
    assert "seed0 failed: its process crashed: Abort" in status
    assert "seed1 failed: RuntimeError('the simulator broke')" in status
    assert "Traceback" in (sweep.out / "logs/00000-hopper-seed1.log").read_text()

    launcher.terminate()
    time.sleep(0.5)
    sweep.order("hold")
    assert launcher.wait(timeout=600) == 128 + signal.SIGTERM
    failed = {path: entry for path, entry in sweep.results().items() if "failed" in entry[1]}
    sweep.order("crash")
    sweep.order("raise")
    assert sweep.run() == 1
    assert failed.items() <= sweep.results().items()
    assert sweep.run("--retry-failed") == 0
    assert sweep.outcomes() == whole.outcomes()


@pytest.mark.slow
def test_a_hung_run_is_recorded(sweep):
    sweep.order("hold", 0)
    assert sweep.run("--set", "seeds=[0]", "--set", "patience=2") == 1
    result = json.loads((sweep.out / "runs/00000-hopper-seed0/result.json").read_text())
    assert (result["status"], result["reason"][:4]) == ("failed", "hung")


def test_a_comment_in_the_users_module_reruns_nothing(whole, tmp_path):
    copy = Harness(shutil.copytree(whole.folder, tmp_path / "copy"))
    with (copy.folder / "meddler.py").open("a") as module:
        module.write("# edited\n")
    before = contents(copy.out / "runs")
    assert copy.run() == 0
    assert "Keeps 4 runs, adds none and sets aside none." in copy.printed
    assert contents(copy.out / "runs") == before


@pytest.mark.slow
def test_on_dask_with_the_launcher_and_a_worker_killed(sweep, whole):
    from ail.sweeps.executors.dask import local_cluster

    sweep.order("hold", 500)
    with local_cluster(2) as cluster:
        flags = "--executor", "dask", "--set", f"dask.address={cluster.scheduler_address}"
        first = sweep.launch(*flags)
        spared, victim = sweep.held(2)
        first.kill()
        second = sweep.launch(*flags)
        victim.parent().kill()
        until(lambda: not alive(victim.pid) and "runs done" in sweep.printed)
        assert alive(spared.pid)
        sweep.order("hold")
        assert second.wait(timeout=600) == 0, sweep.printed
    assert sweep.outcomes() == whole.outcomes()


@pytest.mark.slow
def test_on_slurm_with_a_timed_out_submission_a_killed_launcher_and_a_requeue(sweep, whole):
    tools = all(map(shutil.which, ("slurmctld", "slurmd", "sbatch", "ip", "unshare")))
    if not tools or os.geteuid() or subprocess.call(["unshare", "-nupf", "--mount-proc", "true"]):
        pytest.skip("starting a Slurm takes its daemons, root and namespaces")
    script = Path(__file__).with_name("slurm.sh")
    command = [script, sys.executable, "-m", "tests.sweeps.on_slurm", sweep.folder]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[2])
    assert sweep.outcomes() == whole.outcomes()
