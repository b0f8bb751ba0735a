"""A method sees only what it is given, and is judged on starts that it has not been shown."""

import dataclasses
from typing import ClassVar

import jax
import numpy as np
import pytest

import ail
from ail.benchmark.score import ScoreScale
from ail.cli.main import main
from ail.config.run import Config
from ail.data.episode import Episode
from ail.data.expert import ExpertData
from ail.extend import RewardSource, component
from ail.settings.tree import apply
from ail.training.trainer import Trainer
from tests.helpers import Counter, make_episode
from tests.training.probes import PROBE, advance, train


@component
class Peeking(RewardSource):
    def init(self, key, context):
        return np.float32(0)

    def collect(self, state, step):
        return state + step.reward.sum(), step

    def reward(self, state, batch):
        return batch.reward


@component
class Declaring(Peeking):
    needs_task_reward: ClassVar[bool] = True


@pytest.mark.parametrize(("source", "found"), [(Peeking(), 0), (Declaring(), 7)])
def test_only_a_source_that_declares_it_finds_the_tasks_reward(source, found):
    config = apply(apply(Config(), PROBE), {"steps": 16, "planned_steps": 64})
    config = dataclasses.replace(
        apply(config, {"observations.normalisation": "none"}), reward=source
    )
    member = advance(Trainer([config], lambda: Counter(reward=lambda action: 7)))
    assert member.state.reward == 16 * found
    assert member.state.replay.rows.reward.max() == found
    assert member.pop_metrics()["reward_max"] == found


@pytest.mark.parametrize("terminated", [False, True])
def test_nothing_between_the_selected_transitions_reaches_the_device(terminated):
    episode, times = make_episode(12, terminated), range(1, 12, 4)
    other = make_episode(12, terminated, seed=1)
    for time in times:
        other.observations[time : time + 2] = episode.observations[time : time + 2]
        other.actions[time] = episode.actions[time]
    laid_out = (ExpertData.of([(each, times)]) for each in (episode, other))
    jax.tree.map(np.testing.assert_array_equal, *laid_out)


@pytest.mark.parametrize(("stride", "remembered"), [(1, [0, 1, 2, 3]), (2, [0])])
def test_a_learner_with_memory_recalls_only_selected_steps(stride, remembered):
    expert = ExpertData.of([(make_episode(9), range(0, 9, stride))])
    drawn = expert.sample_sequences(jax.random.key(0), 64, before=3, length=2)
    assert np.unique(drawn.same_episode.sum(1)).tolist() == remembered


def test_a_policy_of_no_steps_is_not_evaluated_from_the_starts_of_its_recording(
    tmp_path, monkeypatch
):
    shown = ExpertData.of([(Episode(np.zeros((2, 11)), np.zeros((1, 3))), range(1))])
    member = train(lambda: ail.make_env("hopper"), {"steps": 0}, expert=shown)
    member.policy(ScoreScale()).save(tmp_path / "policy.npz")
    out = tmp_path / "demos"
    assert main(["demos", "record", str(tmp_path), "--episodes", "3", "--out", str(out)]) == 0
    recorded = np.array([episode.observations[0] for episode in ail.load_demos(out)])

    starts = []
    monkeypatch.setattr("ail.acme.Actor.observe_first", lambda _, at: starts.append(at.observation))
    assert main(["eval", str(tmp_path), "--episodes", "3"]) == 0
    assert len(starts) == 3
    assert np.abs(np.array(starts)[:, None] - recorded).max(-1).min() > 1e-4
