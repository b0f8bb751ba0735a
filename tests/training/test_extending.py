"""More steps carry a kept run on, and paths and labels are no part of a run."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import ail
from ail.benchmark.score import ScoreScale
from ail.runs.directory import RunDirectory
from ail.training.trainer import Trainer
from tests.helpers import SHORT_RUN, contents, flat, outcome

KEEP = {"checkpoint.keep": True}
STEADY = {"learner.decay": 0, "reward.decay": 0}


def run(out, steps=SHORT_RUN["steps"], **changes):
    return ail.run("hopper", out=out, settings={**SHORT_RUN, "steps": steps, **changes}).directory


@pytest.fixture
def taken(monkeypatch):
    """The step at which each call that trains began."""
    steps, advance = [], Trainer.advance
    monkeypatch.setattr(Trainer, "advance", lambda t: (steps.append(t.step), advance(t)))
    return steps


def test_with_planned_steps_it_equals_the_longer_run(unbroken, tmp_path, taken):
    run(tmp_path, 613, planned_steps=1205, **KEEP)
    taken.clear()
    run(tmp_path, **KEEP)
    assert taken[0] == 610
    assert outcome(tmp_path) == outcome(unbroken)
    assert "sources" not in RunDirectory(tmp_path).read_config()


def test_keeping_changes_no_result(unbroken, tmp_path):
    assert outcome(run(tmp_path, **KEEP)) == outcome(unbroken)
    assert [path.name for path in tmp_path.glob("*checkpoint*")] == ["checkpoint-kept.npz"]


@pytest.mark.slow
def test_without_decay_it_equals_the_longer_run_though_replay_has_wrapped(tmp_path, taken):
    short_episodes = {"time_limit": 7, "eval.every": None, "pretrain.steps": 0, **STEADY}
    run(tmp_path / "a", 600, **short_episodes, **KEEP)
    taken.clear()
    run(tmp_path / "a", 1200, **short_episodes)
    assert 500 <= taken[0] <= 530  # an episode takes eight rows of the 60
    assert outcome(tmp_path / "a") == outcome(run(tmp_path / "b", 1200, **short_episodes))
    assert not list(tmp_path.glob("a/*checkpoint*"))


@pytest.mark.slow
def test_where_only_the_longer_run_meets_a_capacity_it_starts_again(tmp_path, caplog):
    settings = {"reward.replay_capacity": 500, **STEADY}
    run(tmp_path / "a", 300, **settings, **KEEP)
    assert outcome(run(tmp_path / "a", **settings)) == outcome(run(tmp_path / "b", **settings))
    assert "trains from its start" in caplog.text


@pytest.mark.slow
def test_with_another_schedule_it_is_found_carries_on_and_says_so(own_modules, taken, caplog):
    settings = {"eval.every": None, **KEEP}
    first = run(None, 0, **settings)
    assert run(None, 1201, **settings) == first
    assert "differ" not in caplog.text
    taken.clear()
    assert run(None, 1210, **settings) == first
    assert taken[0] > 1100
    assert "decayed as in a run of 1,201 steps" in caplog.text
    assert RunDirectory(first).read_config()["sources"] == {"extended_from": "1201"}
    taken.clear()
    assert (run(None, 1210, **settings), taken) == (first, [])
    assert run(None, 0, **settings) != first


def test_open_evaluations_keep_their_spacing(tmp_path, taken, caplog):
    settings = {"eval.every": None, "planned_steps": 1205, **KEEP}
    for steps in (200, 250, 250):
        run(tmp_path, steps, **settings)
    rows = RunDirectory(tmp_path).read_log("evaluations")
    assert [row["step"] for row in rows] == [*range(20, 250, 20), 250]
    assert "goes on evaluating every 20 steps" in caplog.text
    assert len(taken) == 20 + 6


@pytest.mark.parametrize("method", ["replace", "write_config"])
def test_a_kill_while_it_is_reopened_loses_nothing(method, unbroken, tmp_path, monkeypatch, taken):
    run(tmp_path, 1000, planned_steps=1205, **KEEP)
    with monkeypatch.context() as patch:
        patch.setattr(Path if method == "replace" else RunDirectory, method, lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run(tmp_path)
    taken.clear()
    assert (outcome(run(tmp_path)), taken[0]) == (outcome(unbroken), 990)


def test_without_a_kept_checkpoint_the_message_says_what_to_do(finished, caplog):
    before = contents(finished)
    with pytest.raises(ail.InputError, match=r"fewer steps.*--set checkpoint\.keep=true"):
        run(finished, 2000, **KEEP)
    with pytest.raises(ail.InputError, match="steps was 1205 and is now 500"):
        run(finished, 500)
    run(finished, **KEEP)
    assert "has finished without checkpoint.keep" in caplog.text
    assert contents(finished) == before


def test_a_renamed_project_resumes_and_other_demonstrations_start_anew(own_modules, monkeypatch):
    episodes, mine = ail.load_demos(env="hopper"), {"demos.source": "demos.npz"}
    np.savez("demos.npz", **flat(episodes[:1]))
    first = run(None, 0, **mine)
    made = (first / "result.json").stat().st_mtime_ns
    monkeypatch.chdir(renamed := own_modules.rename(own_modules.with_name("renamed")))
    assert run(None, 0, **mine) == run(first, 0, **mine) == first
    assert (first / "result.json").stat().st_mtime_ns == made
    assert RunDirectory(first).read_config()["demos"]["source"] == str(renamed / "demos.npz")
    np.savez("demos.npz", **flat(episodes[1:2]))
    assert run(None, 0, **mine) != first


def test_a_run_that_has_just_begun_on_another_file_is_left_alone(own_modules):
    episodes = ail.load_demos(env="hopper")
    for number in range(2):
        np.savez(f"{number}.npz", **flat(episodes[number : number + 1]))
    begun = RunDirectory(run(None, 0, **{"demos.source": "0.npz"}))
    settings = begun.read_config()
    begun.clear()
    begun.write_config(settings)
    with begun.lock():
        assert run(None, 0, **{"demos.source": "1.npz"}) != begun.path
    assert begun.read_config() == settings


def test_corrected_rewards_leave_no_score_on_the_old_scale_unsaid(tmp_path, monkeypatch, caplog):
    run(tmp_path, **KEEP)
    monkeypatch.setattr("ail.training.setup.measure_scale", lambda *_: ScoreScale(0, 100))
    run(tmp_path, **KEEP)
    assert "scores are out of date" in caplog.text
    directory = RunDirectory(run(tmp_path, 1210))
    returns = np.array([row["return"] for row in directory.read_log("evaluations")])
    assert directory.read_result().average_score == pytest.approx(returns.mean() / 100)


def test_a_warm_start_counts_by_its_weights(finished, tmp_path):
    first = outcome(run(tmp_path / "warm", 0, start_from=finished))
    moved = shutil.move(finished, tmp_path / "moved")
    assert outcome(run(tmp_path / "warm", 0, start_from=moved)) == first


def test_labels_and_logging_decide_nothing(finished, taken):
    run(finished, method="renamed", tuned_on="0 1", **{"log.every": 5})
    stored = RunDirectory(finished).read_config()
    assert (stored["method"], stored["tuned_on"], stored["log"]["every"]) == ("renamed", "0 1", 200)
    assert taken == []
