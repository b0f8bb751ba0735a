import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree

from ail.rewards.discriminator import Discriminator
from ail.rewards.examples import Examples, Fit
from ail.rewards.regularisers import (
    PUGAIL,
    REGULARISERS,
    Dropout,
    EntropyBonus,
    GradientPenalty,
    Mixup,
    SpectralNorm,
    WeightDecay,
)
from tests.helpers import START, mlp, softplus
from tests.rewards.sides import EXPERT, KEY, POLICY, scrambled, update

PLAIN = Discriminator(width=8, regularisers=())
SIDES = PLAIN.examples(EXPERT), PLAIN.examples(POLICY)
PAIRS = EXPERT.weight * POLICY.weight


def regularised(*regularisers):
    return Discriminator(width=8, learning_rate=0.01, regularisers=regularisers)


def loss_and_logits(*regularisers):
    source = regularised(*regularisers)
    state = scrambled(source)
    loss, _ = jax.jit(Discriminator.loss)(source, state.network.params, state, EXPERT, POLICY, KEY)
    return float(loss), *(mlp(state.network.params, side.inputs)[:, 0] for side in SIDES)


def stepped(*regularisers):
    source = regularised(*regularisers)
    return update(source, scrambled(source), EXPERT, POLICY, KEY, START)[0]


def numbered(label, size):
    ones = jnp.ones(size)
    return Examples(ones[:, None] * label, ones * label, ones, ones, ones)


def test_spectral_norm_leaves_a_small_matrix_alone():
    params = {"layer": {"kernel": jnp.diag(jnp.array([0.5, 0.1]))}}
    norm = SpectralNorm()
    constrained = norm.constrain(norm.init(params), params)
    np.testing.assert_array_equal(constrained["layer"]["kernel"], params["layer"]["kernel"])


def test_gradient_penalty_at_blends_of_each_pair():
    share = np.asarray(jax.random.uniform(jax.random.split(KEY)[0], (6, 1)), np.float64)
    blends = share * SIDES[0].inputs + (1 - share) * SIDES[1].inputs
    weights = (share[:, 0] * EXPERT.weight + (1 - share[:, 0]) * POLICY.weight) * (PAIRS > 0)
    wanted = 10 * np.average((2 * np.linalg.norm(blends, axis=1) - 1) ** 2, weights=weights)
    fit = Fit(*SIDES, None, None, None, lambda rows, key: (rows.inputs**2).sum(-1))
    found, _ = GradientPenalty(target=1.0, weight=10.0).penalty(fit, KEY)
    assert found == pytest.approx(wanted, rel=1e-4)


def test_gradient_penalty_has_a_finite_gradient_where_the_slope_is_zero():
    def penalty(w):
        fit = Fit(*SIDES, None, None, w, lambda rows, key: rows.inputs @ w)
        return GradientPenalty(target=1.0).penalty(fit, KEY)[0]

    assert np.isfinite(jax.jit(jax.grad(penalty))(jnp.zeros(5))).all()


@pytest.mark.parametrize("alpha", [0.1, 1.0])
def test_mixup_blends_rows_and_labels_alike_by_beta_shares(alpha):
    expert, policy = jax.jit(Mixup.inputs)(
        Mixup(alpha=alpha), numbered(1, 10_000), numbered(0, 10_000), KEY
    )
    labels = np.concatenate([expert.label, policy.label])
    np.testing.assert_allclose(np.concatenate([expert.inputs, policy.inputs])[:, 0], labels)
    # Half the partners are from the other side, and there E[λ (1 − λ)] = α / (4α + 2).
    assert np.mean(labels * (1 - labels)) == pytest.approx(alpha / (4 * alpha + 2) / 2, rel=0.05)
    assert np.mean(expert.label) == pytest.approx(0.75, abs=0.02)


@pytest.mark.parametrize("margin", [None, 0.0])
def test_pugail(margin):
    loss, expert, policy = loss_and_logits(PUGAIL(prior=0.9, margin=margin))
    negative = softplus(policy) - 0.9 * softplus(expert)
    assert negative[PAIRS > 0].min() < 0 < negative[PAIRS > 0].max()
    floor = -np.inf if margin is None else -margin
    wanted = np.average(0.9 * softplus(-expert) + np.maximum(floor, negative), weights=PAIRS)
    assert loss == pytest.approx(wanted, rel=1e-5)


def test_the_entropy_bonus():
    loss, *logits = loss_and_logits(EntropyBonus(weight=0.3))
    chances = [1 / (1 + np.exp(-logit)) for logit in logits]
    entropies = [
        np.average(-d * np.log(d) - (1 - d) * np.log(1 - d), weights=side.weight)
        for d, side in zip(chances, SIDES, strict=True)
    ]
    assert loss == pytest.approx(loss_and_logits()[0] - 0.3 * np.mean(entropies), rel=1e-5)


def test_dropout_keeps_the_mean_and_is_off_for_rewards():
    dropout, rows = Dropout(hidden_rate=0.75, input_rate=0.5), numbered(1, 10_000)
    expert, policy = dropout.inputs(rows, rows, KEY)
    assert (expert.inputs != policy.inputs).any()
    for dropped, kept in ((expert.inputs, 2), (dropout.hidden(rows.inputs, KEY), 4)):
        assert np.unique(dropped).tolist() == [0, kept]
        assert dropped.mean() == pytest.approx(1, abs=0.05)
    state = scrambled(regularised(dropout))
    wanted = mlp(state.network.params, SIDES[1].inputs)[:, 0]
    np.testing.assert_allclose(regularised(dropout).reward(state, POLICY), wanted, atol=1e-5)


def test_weight_decay_is_apart_from_the_gradient_and_scales_with_the_rate():
    trees = (scrambled(PLAIN), stepped(), stepped(WeightDecay(weight=10.0)))
    for old, plain, decayed in zip(
        *(jax.tree.leaves(t.network.params) for t in trees), strict=True
    ):
        np.testing.assert_allclose(decayed, plain - 10 * 0.01 * old, atol=1e-6)


@pytest.mark.parametrize("name", REGULARISERS)
def test_every_regulariser_changes_what_is_learnt(name):
    regulariser = REGULARISERS[name]()
    state, plain = stepped(regulariser), stepped()
    assert jax.tree.structure(state) == jax.tree.structure(scrambled(regularised(regulariser)))
    rewards = regularised(regulariser).reward(state, POLICY)
    assert np.isfinite(rewards).all()
    moments = [ravel_pytree(each.network.adam)[0] for each in (state, plain)]
    assert not np.allclose(rewards, PLAIN.reward(plain, POLICY)) or not np.allclose(*moments)


@pytest.mark.slow
def test_they_all_combine_and_one_of_weight_zero_changes_nothing():
    others = [cls() for cls in REGULARISERS.values() if cls is not GradientPenalty]
    with_idle = stepped(GradientPenalty(weight=0.0), *others).network.params
    for found, wanted in zip(
        *map(jax.tree.leaves, (with_idle, stepped(*others).network.params)), strict=True
    ):
        assert np.isfinite(found).all()
        np.testing.assert_allclose(found, wanted, atol=1e-6)
