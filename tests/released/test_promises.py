"""The two promises: programs written for a release keep working, and what it stored opens whole.

Release 524d1e0 wrote all of `first/`, release 764f868 all of `second/`, and a commit before either
wrote `format_1/`. Never edit them.
"""

import inspect
import pkgutil
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import ail
from ail.cli.main import main
from ail.config.run import Config
from ail.demos.selection import digest
from ail.runs.directory import RunDirectory
from ail.settings.tree import apply, differences, dump
from tests.helpers import contents

FIRST, SECOND, OLDEST = (Path(__file__).with_name(name) for name in ("first", "second", "format_1"))
NAMES = Path(__file__).with_name("names.txt").read_text().splitlines()
OBSERVATION = [1.4, 0, -0.5, -0.1, 0.1, 2, 0, 0, 0, 0, 0]

each_release = pytest.mark.parametrize("release", [FIRST, SECOND], ids=lambda path: path.name)


@pytest.fixture
def project(release, own_modules):
    """A working folder with all that a release wrote, but none of its presets."""
    ignored = shutil.ignore_patterns("tiny.yaml", "idea.yaml", "sweep.yaml", "clone.yaml")
    return shutil.copytree(release, own_modules, dirs_exist_ok=True, ignore=ignored)


def test_the_names_that_the_manual_shows_take_the_same_arguments():
    broken = []
    for line in (line for line in NAMES if not line.startswith("#")):
        name, *old = line.split()
        found = pkgutil.resolve_name(name)
        if old:
            now = inspect.signature(found).parameters
            kept = [parameter for parameter in now if parameter in old]
            needed = [p for p in now.values() if p.default is p.empty and p.name not in old]
            broken += [line] * bool(kept != old or needed)
    assert len(NAMES) > 90
    assert broken == []


@each_release
def test_a_finished_run_opens_and_is_left_as_it_is(release, project, capsys):
    before, stored = contents(project / "finished"), RunDirectory("finished").read_result()
    assert main(["resume", "finished"]) == 0
    assert f"(return {stored.final_return:,.0f})" in capsys.readouterr().out
    assert before.items() <= contents(project / "finished").items()
    episode = ail.load_demos("demos.npz")[0]
    pairs = episode.observations[:-1], episode.actions
    assert ail.load_network("finished", "critic")(*pairs).shape == (2, 15)
    assert np.isfinite(ail.load_reward("finished")(*pairs, episode.observations[1:])).all()
    # The hash of ail's code is compared only within a version, so each release needs its own.
    assert stored.versions["ail"] != ail.__version__


@each_release
def test_a_migration_gives_every_setting_that_decides_a_result(release):
    stored = RunDirectory(release / "finished").read_config()
    idle = "tuned_on", "by_rule", "checkpoint.keep", "log.wandb"
    lacking = differences(stored, dump(apply(Config(), stored)))
    assert [line for line in lacking if not line.startswith(idle)] == []


@pytest.mark.parametrize(
    ("path", "action"),
    [
        (OLDEST, [0.42427, 0.5828, -0.726939]),
        (FIRST / "finished/policy.npz", [0.07737161, 0.10816365, 0.01679441]),
        (SECOND / "finished", [0.01276365, 0.1176255, -0.11556096]),
    ],
)
def test_a_policy_acts_as_it_did(path, action):
    np.testing.assert_allclose(ail.load_policy(path)(OBSERVATION), action, atol=1e-4)


def test_the_oldest_run_is_found_finished_by_its_own_settings(tmp_path):
    copy = shutil.copytree(OLDEST, tmp_path / "run")
    result = ail.run("hopper", preset=copy / "config.yaml", out=copy)
    assert (result.final_return, result.steps) == (pytest.approx(20.26681), 1205)
    assert ail.load_weights(copy)["discriminator/hidden_0/kernel"].shape == (15, 64)


def assert_carried_on(run, stored):
    """The rows up to the checkpoint are the stored ones, and the weights are near theirs."""
    rows, old = RunDirectory(run).read_log("metrics"), RunDirectory(stored).read_checkpoint()
    assert [row["step"] for row in rows] == [100, 200, 300, 400]
    assert rows[:2] == old.header["logs"]["metrics"]
    name = "critic/q1/hidden_0/kernel"
    then = old.arrays["state/learner/critic/params/" + name.removeprefix("critic/")]
    assert 0 < np.abs(ail.load_weights(run)[name] - then).max() < 0.2


@each_release
def test_a_stopped_run_finishes_as_the_unbroken_one_did(release, project):
    assert main(["resume", "stopped"]) == 0
    assert_carried_on("stopped", release / "stopped")
    found, wanted = map(ail.load_weights, ("stopped", "finished"))
    assert found.keys() == wanted.keys()
    for name in wanted:  # processors round differently
        np.testing.assert_allclose(found[name], wanted[name], atol=0.02, err_msg=name)


@pytest.mark.parametrize(
    ("release", "run"), [(FIRST, "stopped_plugin"), (SECOND, "sweep/runs/00001-hopper-seed0")]
)
def test_a_plug_in_trains_on_unless_it_has_been_edited(release, run, project, capsys):
    code = Path("idea.py").read_text()
    Path("idea.py").write_text(code.replace("jnp.abs", "jnp.square"))
    assert main(["resume", run]) == 2
    assert "idea changed" in capsys.readouterr().err
    Path("idea.py").write_text(code)
    del sys.modules["idea"]
    assert main(["resume", run]) == 0
    assert_carried_on(run, release / run)
    assert RunDirectory(run).read_log("metrics")[-1]["logit_size"] > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("release", "column", "values"),
    [(FIRST, "learner.tau", [0.01, 0.05]), (SECOND, "method", ["tiny", "tiny", "idea", "idea"])],
)
def test_a_stopped_sweep_finishes(release, column, values, project):
    done = contents(project / "sweep/runs/00000-hopper-seed0")
    assert main(["resume", "sweep", "--workers", "1"]) == 0
    table = ail.load_results("sweep")
    assert (set(table["status"]), list(table[column])) == ({"finished"}, values)
    assert done.items() <= contents(project / "sweep/runs/00000-hopper-seed0").items()
    stopped = "sweep/runs/00001-hopper-seed0"
    assert_carried_on(stopped, release / stopped)


@pytest.mark.parametrize("release", [SECOND])
def test_a_stopped_comparison_finishes(project):
    assert main(["resume", "comparison", "--workers", "1"]) == 0
    table = ail.load_results("comparison")
    assert list(table["seed"]) == [101, 102]
    assert table["final_return"][1] == pytest.approx(116.249166, rel=0.05)


@each_release
@pytest.mark.parametrize(
    ("name", "start"), [("demos.npz", b"PK"), ("demos.csv", b'"ail'), ("demos_rlds", None)]
)
def test_a_dataset_opens(release, name, start):
    assert (release / name).read_bytes().startswith(start) if start else (release / name).is_dir()
    episodes = ail.load_demos(release / name)
    assert digest(episodes).startswith("455ef04ca91859ed")
    returns = sorted(episode.total_reward for episode in episodes)
    assert returns == pytest.approx([12.890999, 220.745875])


@each_release
def test_a_table_opens(release):
    table = ail.read_table(release / "table.csv")
    inputs = np.arange(12, dtype=np.int32).reshape(3, 2, 2)
    np.testing.assert_array_equal(table["input"], inputs, strict=True)
    np.testing.assert_array_equal(table["value"], np.float32([0.1, -2.5, 3e-8]), strict=True)


@pytest.mark.parametrize(
    ("release", "returns"),
    [(FIRST, [108.550594, 1008.345126]), (SECOND, [16.36863, 16.945138, 17.131691, 18.457214])],
)
def test_a_table_of_runs_opens(release, returns):
    table = ail.load_results(release / "stored_table")
    assert list(table["final_return"]) == pytest.approx(returns)
