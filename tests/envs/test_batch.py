import gymnasium
import numpy as np
import pytest

from ail.envs.batch import EnvBatch
from ail.envs.bodies import BODIES
from ail.envs.locomotion import Locomotion
from ail.envs.maker import make_env
from ail.envs.rollout import roll_out
from tests.helpers import Counter

ONE = np.ones(1, bool)


def test_steps_keep_their_values_when_an_environment_reuses_its_array():
    envs = EnvBatch(lambda: Counter(terminate_every=2), [0])
    steps = [envs.step(np.zeros((1, 1)), ONE) for _ in range(9)]
    assert [s.observation.item() for s in steps] == [0, 1, 2, 3, 4, 0, 1, 2, 0]
    assert [s.next_observation.item() for s in steps] == [1, 2, 3, 4, 5, 1, 2, 3, 1]
    assert np.flatnonzero([s.ended for s in steps]).tolist() == [4, 7]
    assert np.flatnonzero([s.fell for s in steps]).tolist() == [7]
    assert envs.pop_episode_lengths() == [5, 3]
    assert envs.pop_episode_lengths() == []


def test_a_plain_gymnasium_environment_can_be_played_and_stepped():
    def make():
        return gymnasium.make("Pendulum-v1", max_episode_steps=3)

    runs = roll_out(make, lambda seen: np.zeros((len(seen), 1)), [0, 1])
    assert [len(run.rewards) for run in runs] == [3, 3]
    envs = EnvBatch(make, [0])
    assert [envs.step(np.zeros((1, 1)), ONE).ended[0] for _ in range(3)] == [
        False,
        False,
        True,
    ]


def test_roll_outs_are_whole_and_one_for_each_seed():
    periods = iter([1, None] * 30)
    runs = list(roll_out(lambda: Counter(next(periods)), lambda seen: seen / 10, range(60)))
    assert [(run.total_reward, run.fell) for run in runs] == [(3, True), (5, False)] * 30
    episode = runs[0].to_episode()
    assert episode.observations.ravel().tolist() == [0, 1, 2, 3]
    np.testing.assert_allclose(episode.actions.ravel(), [0, 0.1, 0.2])


def test_the_number_of_threads_changes_no_step(monkeypatch):
    actions = np.random.default_rng(0).uniform(-1, 1, (40, 50, 3)).astype(np.float32)

    def steps(cores):
        monkeypatch.setenv("AIL_THREADS", str(cores))
        envs = EnvBatch(lambda: make_env("hopper"), range(50))
        return [
            envs.step(action, np.arange(50) < 47) for action in actions
        ], envs.pop_episode_lengths()

    alone, shared = steps(1), steps(3)
    assert len(alone[1]) > 20
    np.testing.assert_equal(shared, alone)


@pytest.mark.parametrize("task", BODIES)
def test_a_batch_moves_as_single_environments_do_and_takes_their_snapshots(task):
    envs = [Locomotion(task, time_limit=30) for _ in range(3)]
    starts = [env.reset(seed=seed)[0] for seed, env in enumerate(envs)]
    batch = EnvBatch(lambda: Locomotion(task, time_limit=30), range(3))
    np.testing.assert_array_equal(batch.observations, np.float32(starts))
    space, random = envs[0].action_space, np.random.default_rng(0)
    for time in range(70):
        actions = random.uniform(space.low, space.high, (3, *space.shape)).astype(np.float32)
        step = batch.step(actions, np.arange(3) < (count := 2 + time % 2))
        for row, env in enumerate(envs[:count]):
            observation, reward, terminated, truncated, _ = env.step(actions[row])
            np.testing.assert_array_equal(step.next_observation[row], np.float32(observation))
            assert (step.reward[row], step.fell[row]) == (np.float32(reward), terminated)
            assert step.ended[row] == (terminated or truncated)
            if step.ended[row]:
                np.testing.assert_array_equal(batch.observations[row], np.float32(env.reset()[0]))
        if time == 40:
            snapshot = batch.snapshot()
            assert snapshot["envs"] == [env.snapshot() for env in envs]
            batch = EnvBatch(lambda: Locomotion(task, time_limit=30), [7] * 3)
            batch.restore(snapshot)
    assert len(batch.pop_episode_lengths()) >= 5
