"""Wrappers, seeds and bad numbers in users' environments give the right result or a refusal."""

import functools
import itertools
import json
import random

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers

import ail
from ail.config.presets import build_config
from ail.demos.checks.scale import expert_return, measure_scale
from ail.envs.batch import EnvBatch
from ail.envs.maker import EnvMaker
from ail.envs.rollout import roll_out
from ail.errors import Divergence
from ail.training.setup import Preparer
from tests.demos.slips import Point, played


def pendulum():
    return gymnasium.make("Pendulum-v1", max_episode_steps=20)


@pytest.mark.parametrize(
    "wrap",
    [
        wrappers.ClipAction,
        lambda env: wrappers.RecordEpisodeStatistics(wrappers.ClipAction(env)),
        lambda env: wrappers.TransformAction(
            env, lambda action: action.clip(-2, 2), gymnasium.spaces.Box(-np.inf, np.inf, (1,))
        ),
    ],
)
def test_a_wrapper_that_clips_actions_does_not_move_the_random_return(wrap):
    makers = EnvMaker.of(lambda: wrap(pendulum())), EnvMaker.of(pendulum)
    wrapped, plain = (measure_scale(maker, [], 1000) for maker in makers)
    assert wrapped == plain != (None, None)


def test_a_wrapper_that_rescales_actions_keeps_its_own_bounds():
    space = ail.make_env(lambda: wrappers.RescaleAction(pendulum(), -9, 9)).action_space
    assert (space.low, space.high) == (-9, 9)


class Twice(gymnasium.Wrapper):
    def step(self, action):
        first = self.env.step(action)[1]
        observation, reward, *rest = self.env.step(action)
        return observation, first + reward, *rest


@pytest.mark.parametrize(
    ("make", "limit"),
    [(lambda: Twice(pendulum()), 10), (lambda: wrappers.TimeLimit(pendulum(), 100), 20)],
)
def test_the_time_limit_is_where_the_wrapped_environment_stops(make, limit):
    runs = roll_out(EnvMaker.of(make), lambda seen: 0 * seen[:, :1], range(3))
    episodes = [run.to_episode() for run in runs]
    config = build_config("f()", "fast", [{"demos.source": "<arrays>"}])
    resolved = Preparer(make, episodes).resolve(config)[0]
    assert resolved.time_limit == limit
    value, _ = expert_return(episodes, resolved.env_maker(make)())
    assert value == pytest.approx(np.mean([episode.total_reward for episode in episodes]))


class Centred(gymnasium.ObservationWrapper):
    mean = 0

    def observation(self, observation):
        self.mean = 0.9 * self.mean + 0.1 * observation
        return observation - self.mean


@pytest.mark.parametrize("wrap", [wrappers.NormalizeObservation, wrappers.NormalizeReward, Centred])
def test_a_wrapper_with_running_statistics_is_refused_by_name(wrap):
    with pytest.raises(ail.InputError, match=f"wrapped in {wrap.__name__}, which keeps running"):
        EnvMaker.of(lambda: wrappers.TimeLimit(wrap(pendulum()), 9)).tried()


def test_statistics_that_are_fixed_are_accepted():
    def make():
        env = wrappers.NormalizeObservation(pendulum())
        env.update_running_mean = False
        return env

    assert EnvMaker.of(make).tried().time_limit == 20


class Unseeded(gymnasium.Env):
    """Draws its start and its noise from somewhere else than the seed of its reset."""

    action_space = observation_space = gymnasium.spaces.Box(-9, 9, (1,), float)

    def __init__(self, source):
        self.source, self.turn = source, itertools.count()
        self.new, self.old = np.random.default_rng(7), np.random.RandomState(7)

    def reset(self, *, seed=None, options=None):
        return self.step(None)[0], {}

    def step(self, action):
        return np.array([SOURCES[self.source](self)], float), 0, False, False, {}


SOURCES = {
    "its own": lambda env: env.new.random(),
    "an old one": lambda env: env.old.rand(),
    "Gymnasium's": lambda env: env.np_random.random(),
    "NumPy's": lambda env: np.random.rand(),  # noqa: NPY002
    "Python's": lambda env: random.random(),
    "in turn": lambda env: next(env.turn) % 7,
}


@pytest.mark.parametrize("source", list(SOURCES)[:-1])
def test_an_environment_that_ignores_its_seed_is_seeded_all_the_same(source, caplog):
    maker = EnvMaker("f()", time_limit=3, factory=functools.partial(Unseeded, source))
    maker.tried()
    before = random.getstate(), np.random.get_state()[1:3]  # noqa: NPY002
    runs = roll_out(maker, lambda seen: seen, [0, 1, 0])
    first, other, again = (np.ravel(run.observations) for run in runs)
    assert ((first == again).all(), (first == other).any(), caplog.text) == (True, False, "")
    np.testing.assert_equal((random.getstate(), np.random.get_state()[1:3]), before)  # noqa: NPY002


def test_copies_that_no_seed_can_part_are_refused():
    with pytest.raises(ail.InputError, match="ignores the seed of its reset"):
        EnvMaker.of(functools.partial(Unseeded, "in turn")).tried()


class Spoilt(gymnasium.Wrapper):
    """Gives one NaN at its second step, if `when` says so."""

    def __init__(self, what, when=lambda: True):
        super().__init__(Point())
        self.what, self.when = what, when

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        bad = self.what if self.env.time == 2 and self.when() else None
        observation = observation | {"goal": [np.nan, 0]} if bad == "observation" else observation
        return observation, np.nan if bad == "reward" else reward, *rest


@pytest.mark.parametrize("what", ["observation", "reward"])
def test_a_nan_ends_only_the_run_whose_environment_gave_it(what):
    kinds = iter([None, what])
    envs = EnvBatch(lambda: ail.make_env(lambda: Spoilt(next(kinds))), [0, 1])
    for _ in range(3):
        step = envs.step(np.zeros((2, 2), np.float32), np.ones(2, bool))
        assert all(np.isfinite(values).all() for values in step)
    envs.part(slice(0, 1)).check()
    with pytest.raises(Divergence, match=f"the environment gave an? {what}"):
        envs.part(slice(1, 2)).check()


def test_a_nan_is_refused_before_a_run_and_leaves_valid_json_during_one(tmp_path):
    out, settings = tmp_path / "run", {"pretrain.steps": 5, "eval.episodes": 2}
    run = functools.partial(ail.run, demos=played("point")[1], steps=0, out=out, settings=settings)
    with pytest.raises(ail.InputError, match="the environment gave a reward"):
        run(lambda: Spoilt("reward"))
    result = run(lambda: Spoilt("reward", (out / "config.yaml").exists))
    assert result.status == "diverged"
    assert "the environment gave a reward" in result.reason
    json.loads((out / "result.json").read_text(), parse_constant=pytest.fail)


@pytest.mark.parametrize("name", ["FetchPickAndPlace-v4", "HandReach-v3", "FrankaKitchen-v1"])
def test_the_tasks_of_gymnasium_robotics_start(name):
    env = EnvMaker.of(f"gymnasium_robotics:{name}").tried()
    assert np.isfinite(env.reset(seed=0)[0]).all()
