import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ail.networks.optimiser import Trainable
from ail.networks.policies import TanhNormal


def test_the_log_probability_is_the_density_of_the_samples():
    distribution = TanhNormal(jnp.full((200_000, 1), 0.4), jnp.full((200_000, 1), 0.7))
    action, log_prob = map(np.asarray, distribution.sample(jax.random.key(0)))
    for centre in (-0.5, 0.0, 0.8):
        near = np.abs(action[:, 0] - centre) < 0.02
        assert near.mean() / 0.04 == pytest.approx(np.exp(log_prob[near]).mean(), rel=0.06)


@pytest.mark.parametrize("loc", [-100.0, -12.0, 12.0, 100.0])
def test_log_probability_and_gradient_are_finite_where_the_action_rounds_to_one(loc):
    def sample(loc, scale):
        action, log_prob = TanhNormal(loc, scale).sample(jax.random.key(0))
        return log_prob, action

    gradient = jax.value_and_grad(sample, (0, 1), has_aux=True)
    (log_prob, action), slopes = gradient(jnp.array([loc]), jnp.array([1e-3]))
    assert abs(action) > 1 - 3e-7  # XLA's tanh stops just short on some processors
    assert np.isfinite(log_prob)
    np.testing.assert_allclose(slopes[0], 2 * np.sign(loc), rtol=1e-4)
    assert np.isfinite(slopes[1])


def test_adams_first_step_is_the_rate_against_the_gradients_sign():
    start = Trainable.of(jnp.array([1.0, -3.0]))
    moved, _ = start.descend(lambda params: ((params**2).sum(), {}), 0.1)
    np.testing.assert_allclose(moved.params, [0.9, -2.9], rtol=1e-5)


def test_a_given_actions_density_sums_to_one_with_its_tails():
    distribution = TanhNormal(jnp.array([2.0]), jnp.array([2.5]))
    edges = np.tanh(np.linspace(-1, 1, 2001) * np.arctanh(0.999))
    edges = np.concatenate([[-1], edges, [1]])
    density = np.exp(distribution.log_prob(np.float32(edges[1:] + edges[:-1])[:, None] / 2))
    assert density @ np.diff(edges) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("loc", [-12.0, 0.0, 12.0])
def test_a_given_actions_log_probability_is_finite_at_and_past_the_bounds(loc):
    def log_prob(loc, scale):
        return TanhNormal(loc, scale).log_prob(jnp.array([-1.001, -1, 0, 0.999, 1, 1.001]))

    found = jax.jit(jax.value_and_grad(log_prob, (0, 1)))(jnp.full(6, loc), jnp.full(6, 1e-3))
    assert all(np.isfinite(part).all() for part in jax.tree.leaves(found))
