"""The default recipe learns the same whatever a column's units and zero."""

import functools
import tempfile

import gymnasium
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import ail
from ail.config.presets import build_config
from ail.demos.sources import ARRAYS
from ail.training.setup import Preparer

QUICK = {
    "steps": 150,
    "replay": {"start": 100, "batch_size": 16, "ratio": 16},
    "pretrain.steps": 30,
    "learner": {"policy_width": 16, "critic_width": 16},
    "eval": {"every": 150, "episodes": 2},
}
PLAIN = (1.0,) * 6, (0.0,) * 6


class Chase(gymnasium.Env):
    """Shows a position, a constant, a moving target and noise. Its second action has no bounds."""

    def __init__(self, scale, shift):
        self.scale, self.shift = np.array(scale), np.array(shift)
        bounds = self.shift[4:] + self.scale[4:] * [[-1, -np.inf], [1, np.inf]]
        self.action_space = gymnasium.spaces.Box(*bounds, dtype=np.float64)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (4,), np.float64)

    def seen(self):
        plain = [self.x, 0.3, self.goal, self.np_random.normal()]
        return self.shift[:4] + self.scale[:4] * plain

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        (self.x, self.goal), self.time = self.np_random.uniform(-1, 1, 2), 0
        return self.seen(), {}

    def step(self, action):
        self.x += 0.1 * ((action - self.shift[4:]) / self.scale[4:]).sum()
        self.goal, self.time = self.goal + self.np_random.normal(0, 0.03), self.time + 1
        return self.seen(), -abs(self.x - self.goal), False, self.time == 20, {}


def demonstrations(env, count=6):
    episodes = []
    for seed in range(count):
        seen, taken, rewards = [env.reset(seed=seed)[0]], [], []
        while len(taken) < 20:
            plain = np.tanh(np.array([4, 2]) * (env.goal - env.x)) * [1, 3]
            taken.append(env.shift[4:] + env.scale[4:] * plain)
            observation, reward, *_ = env.step(taken[-1])
            seen.append(observation)
            rewards.append(reward)
        episodes.append(ail.Episode(*map(np.array, (seen, taken, rewards))))
    return episodes


@functools.cache
def learnt(scale, shift):
    """Return a short run's actions and rewards for some states, in plain units, and its ends."""
    env, plain = Chase(scale, shift), demonstrations(Chase(*PLAIN))[0]
    with tempfile.TemporaryDirectory() as out:
        make = functools.partial(Chase, scale, shift)
        result = ail.run(make, demos=demonstrations(env), out=out, settings=QUICK)
        policy, reward = ail.load_policy(out), ail.load_reward(out)
    seen = env.shift[:4] + env.scale[:4] * plain.observations
    actions = (policy(seen) - env.shift[4:]) / env.scale[4:]
    rewards = reward(seen[:-1], env.shift[4:] + env.scale[4:] * plain.actions, seen[1:])
    return actions, rewards, [result.random_return, result.final_score, result.final_likeness]


powers = st.floats(-6, 6).map(lambda power: 10.0**power)
shifts = st.one_of(st.just(0.0), powers, powers.map(np.negative))


@settings(max_examples=3)
@given(st.tuples(*[powers] * 6), st.tuples(*[shifts] * 6))
@example((1e-6, 1e6, 1e6, 1e-6, 1e-6, 1e6), (0.0,) * 6)
@example((1.0,) * 6, (1e6, 1e6, -1e6, 1e3, 1e6, -1e6))
def test_scaling_or_shifting_any_column_changes_nothing_that_is_learnt(scale, shift):
    # Float64 itself must be able to hold a column.
    shift = tuple(np.clip(shift, -1e9 * np.array(scale), 1e9 * np.array(scale)))
    for found, wanted in zip(learnt(scale, shift), learnt(*PLAIN), strict=True):
        assert np.std(wanted) > 0.01
        np.testing.assert_allclose(found, wanted, atol=1e-3)


def test_only_the_selection_decides_the_normaliser_and_the_bounds():
    def units(episodes):
        config = build_config("chase()", "fast", [{"demos": {"source": ARRAYS, "stride": 2}}])
        setup = Preparer(lambda: Chase(*PLAIN), episodes)(config)
        return setup.units, [episode.actions[times] for episode, times in setup.chosen]

    (actions, moments, *_), taken = units(demonstrations(Chase(*PLAIN)))
    taken = np.concatenate(taken)[:, 1]
    assert (moments.rows, len(taken)) == (60, 60)
    assert np.array([actions.low[0], actions.high[0]]).tolist() == [-1, 1]
    assert actions.high[1] - actions.low[1] == pytest.approx(1.1 * np.ptp(taken))
    assert (moments.variance > 0).tolist() == [True, False, True, True]


def test_a_policy_refuses_parts_under_other_names(tmp_path):
    def make():
        space = gymnasium.spaces.Box(-np.inf, np.inf, (2,), np.float64)
        spaces = gymnasium.spaces.Dict(arm=space, goal=space)
        return gymnasium.wrappers.TransformObservation(
            Chase(*PLAIN), lambda seen: {"arm": seen[:2], "goal": seen[2:]}, spaces
        )

    ail.run(make, demos=demonstrations(Chase(*PLAIN)), out=tmp_path, settings=QUICK)
    policy = ail.load_policy(tmp_path)
    assert np.array_equal(policy({"goal": [3, 4], "arm": [1, 2]}), policy([1, 2, 3, 4]))
    with pytest.raises(ail.InputError, match=r"parts arm, goal, but .* has aim, robot"):
        policy({"robot": [1, 2], "aim": [3, 4]})
