"""The two promises: programs written for a release keep working, and what it stored opens whole.

Commit 524d1e0 wrote everything under `first/`. Never edit it.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

import ail
from ail.cli.main import main
from ail.demos.selection import digest
from ail.runs.directory import RunDirectory
from tests.helpers import contents

FIRST = Path(__file__).parent / "first"


@pytest.fixture
def project(own_modules):
    """A working folder with all that the release wrote."""
    return shutil.copytree(FIRST, own_modules, dirs_exist_ok=True)


def test_a_finished_run_opens_and_is_left_as_it_is(project):
    before = contents(project / "finished")
    result = ail.run("hopper", "tiny.yaml", out="finished")
    assert result.final_return == pytest.approx(998.24761)
    assert before.items() <= contents(project / "finished").items()
    episode = ail.load_demos("demos.npz")[0]
    pairs = episode.observations[:-1], episode.actions
    assert ail.load_network("finished", "critic")(*pairs).shape == (2, 15)
    assert np.isfinite(ail.load_reward("finished")(*pairs, episode.observations[1:])).all()


def test_a_policy_acts_as_it_did():
    policy = ail.load_policy(FIRST / "finished/policy.npz")
    action = policy([1.4, 0, -0.5, -0.1, 0.1, 2, 0, 0, 0, 0, 0])
    np.testing.assert_allclose(action, [0.07737161, 0.10816365, 0.01679441], atol=1e-5)


def assert_carried_on(run, stored):
    """The rows up to the checkpoint are the stored ones, and the weights are near theirs."""
    rows, old = RunDirectory(run).read_log("metrics"), RunDirectory(stored).read_checkpoint()
    assert [row["step"] for row in rows] == [100, 200, 300, 400]
    assert rows[:2] == old.header["logs"]["metrics"]
    name = "critic/q1/hidden_0/kernel"
    then = old.arrays["state/learner/critic/params/" + name.removeprefix("critic/")]
    assert 0 < np.abs(ail.load_weights(run)[name] - then).max() < 0.2


def test_a_stopped_run_finishes_as_the_unbroken_one_did(project):
    assert ail.run("hopper", "tiny.yaml", out="stopped").status == "finished"
    assert_carried_on("stopped", FIRST / "stopped")
    found, wanted = map(ail.load_weights, ("stopped", "finished"))
    assert found.keys() == wanted.keys()
    for name in wanted:  # processors round differently
        np.testing.assert_allclose(found[name], wanted[name], atol=0.02, err_msg=name)


def test_a_plug_in_trains_on_in_the_folder_that_the_release_named(project):
    (project / "runs").mkdir()
    run = (project / "stopped_plugin").rename(project / "runs/hopper-idea-seed0-7026c0")
    assert main(["run", "--env", "hopper", "--preset", "idea.yaml"]) == 0
    assert list((project / "runs").iterdir()) == [run]
    assert_carried_on(run, FIRST / "stopped_plugin")
    assert RunDirectory(run).read_log("metrics")[-1]["logit_size"] > 0


def test_a_stopped_sweep_finishes(project):
    done = contents(project / "sweep/runs/00000-hopper-seed0")
    assert main(["sweep", "sweep.yaml", "--out", "sweep", "--workers", "1"]) == 0
    table = ail.load_results("sweep")
    assert list(table["status"]) == ["finished"] * 2
    assert list(table["learner.tau"]) == [0.01, 0.05]
    assert done.items() <= contents(project / "sweep/runs/00000-hopper-seed0").items()
    stopped = "sweep/runs/00001-hopper-seed0"
    assert_carried_on(stopped, FIRST / stopped)


@pytest.mark.parametrize("name", ["demos.npz", "demos.csv", "demos_rlds"])
def test_a_dataset_opens(name):
    episodes = ail.load_demos(FIRST / name)
    assert digest(episodes).startswith("455ef04ca91859ed")
    returns = sorted(episode.total_reward for episode in episodes)
    assert returns == pytest.approx([12.890999, 220.745875])


def test_tables_open():
    table = ail.read_table(FIRST / "table.csv")
    inputs = np.arange(12, dtype=np.int32).reshape(3, 2, 2)
    np.testing.assert_array_equal(table["input"], inputs, strict=True)
    np.testing.assert_array_equal(table["value"], np.float32([0.1, -2.5, 3e-8]), strict=True)
    returns = ail.load_results(FIRST / "stored_table")["final_return"]
    assert list(returns) == pytest.approx([108.550594, 1008.345126])
