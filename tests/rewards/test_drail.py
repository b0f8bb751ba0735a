"""DRAIL, and the random key that any discriminator's network gets."""

import jax
import numpy as np
import pytest

import ail
from ail.config.presets import build_config
from ail.data.clock import Clock
from ail.rewards import drail
from ail.rewards.discriminator import Discriminator
from ail.rewards.drail import DRAIL
from ail.rewards.functions import GAIL
from ail.rewards.objectives import LeastSquares
from ail.rewards.regularisers import REGULARISERS, Dropout
from ail.settings.fields import component
from tests.helpers import SHORT_RUN
from tests.rewards.sides import CONTEXT, EXPERT, KEY, POLICY, init, scrambled, update

CLOCK = Clock(np.int32(0), np.float32(0))


def logit_by_hand(params, x, level, noise):
    """The formula in float64, with one first layer and a pass for each label."""
    params = jax.tree.map(lambda array: np.asarray(array, np.float64), params)

    def f(t):
        return np.cos((t / 1000 + 0.008) / 1.008 * np.pi / 2) ** 2

    alpha_bar, phases = f(level) / f(0), np.pi * level / 1000 * [1, 2, 4, 8]
    noisy = np.sqrt(alpha_bar) * x + np.sqrt(1 - alpha_bar) * noise
    first = np.vstack([params[name]["kernel"] for name in ("hidden_0", "level", "label")])

    def error(label):
        y = np.c_[noisy, np.sin(phases), np.cos(phases), np.full((len(x), 10), label)] @ first
        y = np.maximum(0, y + params["hidden_0"]["bias"])
        y = np.maximum(0, y @ params["hidden_1"]["kernel"] + params["hidden_1"]["bias"])
        return ((y @ params["output"]["kernel"] + params["output"]["bias"] - noise) ** 2).mean(1)

    return error(0) - error(1)


def test_the_logit_and_the_reward_follow_the_formula(monkeypatch):
    x = np.c_[POLICY.observation, POLICY.action].astype(float)
    level, noise = np.c_[[1, 2, 300, 700, 999, 1000]], np.random.default_rng(0).normal(size=x.shape)
    state = scrambled(source := DRAIL(width=8, regularisers=()))
    monkeypatch.setattr(drail, "draw_noise", lambda key, shape: (level, noise))
    wanted = logit_by_hand(state.network.params, x, level, noise)
    assert np.abs(wanted).min() > 1e-3
    for given, reward in (
        (source, wanted),
        (DRAIL(width=8, regularisers=(), function=GAIL()), np.logaddexp(0, wanted)),
    ):
        found = jax.jit(given.sample_reward)(state, POLICY, KEY)
        np.testing.assert_allclose(found, reward, rtol=1e-3, atol=1e-4)


def test_each_row_draws_its_own_level_of_a_thousand():
    level, noise = drail.draw_noise(KEY, (20_000, 2))
    assert set(np.ravel(level).tolist()) == set(range(1, 1001))
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.02)


def test_a_reward_has_fresh_noise_and_no_dropout():
    plain, dropping = (DRAIL(width=8, regularisers=chosen) for chosen in ((), (Dropout(),)))
    state, sample = scrambled(plain), jax.jit(DRAIL.sample_reward)
    first = sample(plain, state, POLICY, KEY)
    assert (first != sample(plain, state, POLICY, jax.random.key(1))).all()
    np.testing.assert_array_equal(
        first, sample(dropping, state._replace(regularisers=((),)), POLICY, KEY)
    )


@component
class Doubled(Discriminator):
    def reward(self, state, batch):
        return 2 * super().reward(state, batch)


def test_a_subclass_that_rewrites_the_reward_is_still_asked():
    state = scrambled(plain := Discriminator(width=8))
    doubled = Doubled(width=8).sample_reward(state, POLICY, KEY)
    np.testing.assert_allclose(doubled, 2 * plain.sample_reward(state, POLICY, KEY))


def test_another_learner_keeps_its_choices_and_gets_drails_network():
    config = build_config("hopper", "gail", [{"reward": "drail"}])
    assert config.reward == DRAIL(function=GAIL(), regularisers=())
    assert config.method == "gail+drail"


@pytest.mark.slow
def test_it_trains_under_every_regulariser_with_shaping():
    everything = tuple(cls() for cls in REGULARISERS.values())
    source = DRAIL(width=8, objective=LeastSquares(), shaping=True, regularisers=everything)
    state = init(source, KEY, CONTEXT)
    new, metrics = update(source, state, EXPERT, POLICY, KEY, CLOCK)
    assert np.isfinite(list(metrics.values())).all()
    assert metrics["discriminator_slope"] > 0
    for name, layer in new.network.params.items():
        assert (layer["kernel"] != state.network.params[name]["kernel"]).any()


@pytest.mark.slow
def test_a_runs_reward_loads_as_a_function_of_each_row_and_can_be_frozen(tmp_path):
    settings = SHORT_RUN | {"reward": "drail", "reward.width": 8}
    run = ail.run("hopper", out=tmp_path / "first", settings=settings).directory
    reward, episode = ail.load_reward(run), ail.load_demos(env="hopper")[0]
    rows = episode.observations[:5], episode.actions[:5], episode.observations[1:6]
    np.testing.assert_allclose(reward(*rows)[3], reward(*(row[3] for row in rows)), atol=1e-5)
    settings = SHORT_RUN | {"reward.frozen": str(run), "pretrain.steps": 0}
    second = ail.run("hopper", out=tmp_path / "second", settings=settings).directory
    np.testing.assert_array_equal(ail.load_reward(second)(*rows), reward(*rows))
