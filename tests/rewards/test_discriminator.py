import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ail.rewards import REWARDS
from ail.rewards.discriminator import Discriminator
from ail.rewards.fixed import ConstantReward
from ail.rewards.functions import REWARD_FUNCTIONS
from ail.rewards.regularisers import REGULARISERS, GradientPenalty, SpectralNorm
from tests.helpers import START, make_batch, mlp

KEY = jax.random.key(0)
EXPERT = make_batch(1)
POLICY = make_batch(2)._replace(weight=np.float32([1, 0, 1, 1, 1, 1]))
init, update = jax.jit(Discriminator.init), jax.jit(Discriminator.update)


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
    }
    np.testing.assert_allclose(REWARD_FUNCTIONS[name](jnp.float32(h)), wanted[name], rtol=1e-5)


@pytest.mark.parametrize("spectral", [False, True])
def test_cross_entropy_accuracy_and_reward(spectral):
    source = Discriminator(width=8, function="gail", regularisers=(SpectralNorm(),) * spectral)
    state = init(source, KEY, EXPERT)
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
    state = init(source, KEY, EXPERT)
    for _ in range(1000):
        state, _ = update(source, state, EXPERT, POLICY, KEY, START)
    assert source.reward(state, EXPERT).mean() > source.reward(state, POLICY).mean() + 0.3
    for layer in source.weights(state)["discriminator"].values():
        assert np.linalg.norm(layer["kernel"], 2) == pytest.approx(1, abs=0.02)


def test_spectral_norm_leaves_a_small_matrix_alone():
    params = {"layer": {"kernel": jnp.diag(jnp.array([0.5, 0.1]))}}
    norm = SpectralNorm()
    constrained = norm.constrain(norm.init(params), params)
    np.testing.assert_array_equal(constrained["layer"]["kernel"], params["layer"]["kernel"])


def test_gradient_penalty_at_blends_of_each_pair():
    expert, policy = EXPERT.observation, POLICY.observation
    share = np.asarray(jax.random.uniform(KEY, (6, 1)), np.float64)
    slope = 2 * np.linalg.norm(share * expert + (1 - share) * policy, axis=1)
    found = GradientPenalty(target=1.0, weight=10.0).penalty(
        lambda x: (x**2).sum(-1), expert, policy, KEY
    )
    np.testing.assert_allclose(found, 10 * (slope - 1) ** 2, rtol=1e-4)


def test_gradient_penalty_has_a_finite_gradient_where_the_slope_is_zero():
    def penalty(w):
        rows = (EXPERT.observation, POLICY.observation)
        return GradientPenalty(target=1.0).penalty(lambda x: x @ w, *rows, KEY).sum()

    assert np.isfinite(jax.grad(penalty)(jnp.zeros(3))).all()


@pytest.mark.parametrize("name", REGULARISERS)
def test_every_regulariser_changes_what_is_learnt(name):
    def rewards(regularisers):
        source = Discriminator(width=8, learning_rate=0.01, regularisers=regularisers)
        state, _ = update(source, init(source, KEY, EXPERT), EXPERT, POLICY, KEY, START)
        return source.reward(state, POLICY)

    regularised = rewards((REGULARISERS[name](),))
    assert np.isfinite(regularised).all()
    assert not np.allclose(regularised, rewards(()), atol=1e-4)


@pytest.mark.parametrize("name", REWARDS)
def test_every_source_pays_each_row_and_only_the_tasks_reads_the_true_reward(name):
    source = REWARDS[name]()
    state = jax.jit(source.init)(KEY, EXPERT)
    rewards = source.reward(state, POLICY._replace(reward=np.full(6, np.nan)))
    assert np.isfinite(rewards).tolist() == [name != "task"] * 6


def test_the_constant_pays_for_staying_alive():
    assert ConstantReward(value=2.0).reward((), EXPERT).tolist() == [2, 2, 0, 2, 2, 2]
