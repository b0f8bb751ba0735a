import functools
import shutil

import jax
import numpy as np
import pytest

import ail
from ail.config.presets import build_config
from ail.config.run import Config
from ail.data.episode import Episode
from ail.data.expert import ExpertData
from ail.runs.directory import RunDirectory
from ail.settings.tree import apply
from ail.training.launch import train
from ail.training.loop import Run
from ail.training.recorder import Recorder
from ail.training.setup import Preparer
from ail.training.trainer import Trainer
from tests.helpers import SHORT_RUN, Counter, outcome
from tests.training.probes import PROBE, TRUE_REWARD, advance, probe

prepare = Preparer()


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [
        {"pretrain.steps": 3, "replay.policy_per_expert": 3, "learner.policy_every": 2},
        {"learner": {"name": "ppo", "unroll": 1, "epochs": 1, "minibatches": 2}, "reward": "pwil"},
    ],
    ids=["sac", "ppo"],
)
def test_a_member_matches_the_same_run_alone(changes):
    base = functools.reduce(apply, (PROBE, changes, {"steps": 64}), Config())
    configs = [base, apply(base, {"seed": 1, "learner.discount": 0.5})]
    episodes = [
        Episode(np.arange(n + 1.0)[:, None], np.ones((n, 1)) / n, None, n < 5) for n in (5, 3)
    ]
    experts = [ExpertData.of([(episode, range(len(episode)))]) for episode in episodes]
    make_env = functools.partial(Counter, terminate_every=2)
    together = Trainer(configs, make_env, experts)
    advance(together)
    alone = advance(Trainer(configs[1:], make_env, experts[1:])).weights()
    first, second = (member.weights() for member in together.members)
    jax.tree.map(functools.partial(np.testing.assert_allclose, atol=1e-4), second, alone)
    assert not np.allclose(first["policy/output/kernel"], alone["policy/output/kernel"], atol=1e-2)


def population(folder, middle_rate=1e-3):
    changes = {"seed": 0}, {"seed": 1, "learner.learning_rate": middle_rate}, {"seed": 2}
    configs = [build_config("hopper", "fast", [SHORT_RUN, change]) for change in changes]
    runs = [Run(prepare(config), RunDirectory(folder / str(config.seed))) for config in configs]
    for run in runs:
        run.directory.path.mkdir(parents=True, exist_ok=True)
    train(runs, lambda _: None, 0)
    return [run.directory for run in runs]


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    return population(tmp_path_factory.mktemp("healthy"))


def test_each_member_has_an_ordinary_run_directory(healthy, unbroken):
    alone, member = RunDirectory(unbroken), healthy[0]
    assert member.read_config() == alone.read_config()
    assert (member.read_result().population, alone.read_result().population) == (3, 1)
    assert {p.name for p in member.path.glob("[!.]*")} == {p.name for p in unbroken.glob("[!.]*")}
    found, wanted = (run.read_log("metrics")[0] | {"episode_length": 0} for run in (member, alone))
    assert found == pytest.approx(wanted, rel=0.05)


def test_one_that_diverges_does_not_touch_the_others(healthy, tmp_path):
    runs = population(tmp_path, middle_rate=1e30)
    assert [run.read_result().status for run in runs] == ["finished", "diverged", "finished"]
    assert [outcome(run.path) for run in runs[::2]] == [outcome(run.path) for run in healthy[::2]]


@pytest.mark.parametrize(("method", "call"), [("checkpoint", 2), ("checkpoint", 9), ("finish", 2)])
def test_a_kill_between_two_members_writes_resumes_exactly(
    method, call, healthy, tmp_path, monkeypatch
):
    original, calls = getattr(Recorder, method), iter(range(1, 99))

    def dying(recorder):
        if next(calls) == call:
            raise SystemExit
        original(recorder)

    with monkeypatch.context() as patch:
        patch.setattr(Recorder, method, dying)
        with pytest.raises(SystemExit):
            population(tmp_path)
    runs = population(tmp_path)
    assert [outcome(run.path) for run in runs] == [outcome(run.path) for run in healthy]


def test_a_member_can_be_run_again_beside_those_that_have_ended(healthy, tmp_path):
    for run in healthy[:2]:
        shutil.copytree(run.path, tmp_path / run.path.name)
    assert outcome(population(tmp_path)[2].path) == outcome(healthy[2].path)


def test_a_lagging_policy_acts_before_the_updates_and_still_resumes_exactly(
    unbroken, tmp_path, monkeypatch
):
    def run(name):
        ail.run("hopper", out=tmp_path / name, settings=SHORT_RUN | {"policy_lag": 1})
        return RunDirectory(tmp_path / name)

    whole = run("whole")
    assert (whole.read_result().policy_lag, whole.read_log("metrics")[-1]["updates"]) == (1, 1100)
    assert outcome(whole.path)["weights"] != outcome(unbroken)["weights"]
    with monkeypatch.context() as patch:
        patch.setattr(Recorder, "finish", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run("stopped")
    assert outcome(run("stopped").path) == outcome(whole.path)


def test_a_lag_changes_only_which_policy_acts():
    def first_update(lag):
        trainer = probe(Counter, TRUE_REWARD, {"policy_lag": lag})
        return advance(trainer, 8)

    prompt, lagging = first_update(0), first_update(1)
    same = functools.partial(np.testing.assert_allclose, atol=1e-6)
    jax.tree.map(same, prompt.weights(), lagging.weights())
    same(lagging.actions, advance(probe(Counter, TRUE_REWARD, {"replay.start": 99}), 8).actions)
    assert not np.allclose(lagging.actions, prompt.actions, atol=1e-3)
