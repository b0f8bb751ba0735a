import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ail.rewards.discriminator import Discriminator
from ail.rewards.functions import GAIL, REWARD_FUNCTIONS
from ail.rewards.regularisers import SpectralNorm
from tests.helpers import START, mlp
from tests.rewards.sides import CONTEXT, EXPERT, KEY, POLICY, init, scrambled, update


def spectrally_normalised(params):
    return {
        name: {**layer, "kernel": layer["kernel"] / max(1, np.linalg.norm(layer["kernel"], 2))}
        for name, layer in params.items()
    }


@pytest.mark.parametrize("name", REWARD_FUNCTIONS)
def test_rewards_match_float64_for_logits_up_to_50(name):
    h = np.linspace(-50, 50, 201)
    wanted = {
        "gail": np.log1p(np.exp(h)),
        "airl": np.log1p(np.exp(h)) - np.log1p(np.exp(-h)),
        "log_d": -np.log1p(np.exp(-h)),
        "fairl": -h * np.exp(np.minimum(h, 20)),
        "amp": np.clip(0.75 + h / 2 - h**2 / 4, 0, None),
    }
    np.testing.assert_allclose(REWARD_FUNCTIONS[name]()(jnp.float32(h)), wanted[name], rtol=1e-5)


@pytest.mark.parametrize("spectral", [False, True])
def test_cross_entropy_accuracy_and_reward(spectral):
    source = Discriminator(width=8, function=GAIL(), regularisers=(SpectralNorm(),) * spectral)
    state = init(source, KEY, CONTEXT)
    params = spectrally_normalised(state.network.params) if spectral else state.network.params
    expert, policy = (
        1 / (1 + np.exp(-mlp(params, side.observation, side.action)[:, 0]))
        for side in (EXPERT, POLICY)
    )

    def mean(of_expert, of_policy):
        sides = ((of_expert, EXPERT), (of_policy, POLICY))
        return np.mean([np.average(values, weights=side.weight) for values, side in sides])

    loss, metrics = source.loss(state.network.params, state, EXPERT, POLICY, KEY)
    assert loss == pytest.approx(mean(-np.log(expert), -np.log(1 - policy)), rel=1e-5)
    assert metrics["discriminator_accuracy"] == pytest.approx(mean(expert > 0.5, policy < 0.5))
    np.testing.assert_allclose(source.reward(state, POLICY), -np.log(1 - policy), rtol=1e-5)


def test_training_raises_the_experts_reward_while_spectral_norm_keeps_up():
    source = Discriminator(width=8, learning_rate=1e-3)
    state = init(source, KEY, CONTEXT)
    for _ in range(1000):
        state, _ = update(source, state, EXPERT, POLICY, KEY, START)
    assert source.reward(state, EXPERT).mean() > source.reward(state, POLICY).mean() + 0.3
    for layer in source.weights(state)["discriminator"].values():
        assert np.linalg.norm(layer["kernel"], 2) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("inputs", ["s", "sa", "ss", "sas"])
def test_the_logit_with_shaping_and_the_shift(inputs):
    source = Discriminator(width=8, inputs=inputs, shaping=True, logit_shift=True, regularisers=())
    state = scrambled(source)
    params, (s, a, _, after, *_) = state.network.params, POLICY
    seen = {"s": [s], "sa": [s, a], "ss": [s, after], "sas": [s, a, after]}[inputs]
    main = {name: params[name] for name in ("hidden_0", "output")}
    potential = {name: params[f"potential_{name}"] for name in main}
    shaping = POLICY.discount * mlp(potential, after)[:, 0] - mlp(potential, s)[:, 0]
    wanted = mlp(main, *seen)[:, 0] + shaping - POLICY.log_prob
    np.testing.assert_allclose(jax.jit(source.reward)(state, POLICY), wanted, atol=1e-5)


@pytest.mark.parametrize("absorbing", [False, True])
def test_shaping_telescopes_over_an_episode_that_falls(absorbing):
    states = np.random.default_rng(0).normal(size=(7, 3)).astype(np.float32)
    discount = np.float32([0.9] * 5 + [0.9 * absorbing])
    episode = POLICY._replace(
        observation=states[:-1], next_observation=states[1:], discount=discount
    )
    source = Discriminator(width=8, shaping=True, regularisers=())
    state = scrambled(source)
    params = state.network.params
    main = {name: params[name] for name in ("hidden_0", "output")}
    potential = mlp({name: params[f"potential_{name}"] for name in main}, states)[:, 0]
    shaping = source.reward(state, episode) - mlp(main, states[:-1], episode.action)[:, 0]
    wanted = absorbing * 0.9**6 * potential[-1] - potential[0]
    assert shaping @ 0.9 ** np.arange(6) == pytest.approx(wanted, abs=1e-5)


def test_rewards_are_clipped_after_the_function():
    free = Discriminator(width=8, function=GAIL(), regularisers=())
    state = scrambled(free)
    rewards = np.asarray(free.reward(state, POLICY))
    bound = float(np.median(rewards))
    clipped = Discriminator(width=8, function=GAIL(), regularisers=(), clip=bound)
    np.testing.assert_allclose(clipped.reward(state, POLICY), np.minimum(rewards, bound))


def test_the_output_scale_touches_only_the_last_layer():
    plain, small = (
        init(Discriminator(width=8, output_scale=scale), KEY, CONTEXT).network.params
        for scale in (1.0, 0.001)
    )
    np.testing.assert_array_equal(small["hidden_0"]["kernel"], plain["hidden_0"]["kernel"])
    np.testing.assert_allclose(
        small["output"]["kernel"], plain["output"]["kernel"] / 1000, rtol=1e-6
    )
