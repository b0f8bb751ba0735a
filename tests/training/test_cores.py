"""The number of cores changes how long a run takes, and nothing else."""

import os
import subprocess
import sys
import threading

import numpy as np
import pytest

import ail
from ail.errors import Divergence
from ail.runs.directory import RunDirectory
from ail.training import recorder
from tests.helpers import SHORT_RUN

OFTEN = SHORT_RUN | {"eval.every": 200, "checkpoint.every": 600}


def record(path):
    directory = RunDirectory(path)
    logs = [directory.read_log(name) for name in ("evaluations", "metrics")]
    return directory.read_weights(), [[row | {"train_seconds": 0} for row in log] for log in logs]


@pytest.fixture
def players(monkeypatch):
    """The name of the thread that has played each evaluation."""
    names, play = [], recorder.play

    def noted(*given):
        names.append(threading.current_thread().name)
        return play(*given)

    monkeypatch.setattr(recorder, "play", noted)
    return names


def test_evaluating_beside_training_changes_nothing(tmp_path, monkeypatch, players):
    monkeypatch.setenv("AIL_THREADS", "1")
    ail.run("hopper", "fast", out=tmp_path / "alone", settings=OFTEN)
    assert set(players) == {"MainThread"}

    monkeypatch.setenv("AIL_THREADS", "2")
    steps = []
    for row, policy, _ in ail.train("hopper", "fast", out=tmp_path / "beside", settings=OFTEN):
        steps.append(policy.step_count)
        if row["step"] >= 400:
            break
    rest = ail.train("hopper", "fast", out=tmp_path / "beside", settings=OFTEN)
    steps += [row["step"] for row, *_ in rest]
    assert len(set(players)) > 1
    expected = record(tmp_path / "alone")
    np.testing.assert_equal(record(tmp_path / "beside"), expected)
    assert steps == [row["step"] for row in expected[1][0]]


def test_a_divergence_in_such_an_evaluation_ends_the_run(tmp_path, monkeypatch):
    def play(*_):
        raise Divergence("action is not finite")

    monkeypatch.setenv("AIL_THREADS", "2")
    monkeypatch.setattr(recorder, "play", play)
    result = ail.run("hopper", "fast", out=tmp_path, settings=OFTEN)
    assert (result.status, result.reason) == ("diverged", "action is not finite")


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    ["--env=ant", "--env=hopper --preset=steer --set=demos.stride=1 --set=envs=10"],
)
def test_a_command_gives_the_same_bits_on_any_number_of_cores(flags, tmp_path):
    short = "pretrain.steps=50 replay.start=400 eval.episodes=4 eval.every=400"
    command = [sys.executable, "-m", "ail", "run", "--steps=1200", *flags.split()]
    command += [f"--set={each}" for each in short.split()]
    variables = {name: value for name, value in os.environ.items() if name != "PJRT_NPROC"}
    for count in "15":  # XLA goes by NPROC where it is not told otherwise
        cores = {"AIL_THREADS": count, "NPROC": count}
        subprocess.run([*command, f"--out={tmp_path / count}"], env=variables | cores, check=True)
    np.testing.assert_equal(record(tmp_path / "5"), record(tmp_path / "1"))
