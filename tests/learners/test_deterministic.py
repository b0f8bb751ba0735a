import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ail.data.clock import Clock
from ail.learners.d4pg import D4PG
from ail.learners.td3 import TD3
from tests.helpers import both_q, make_batch, mlp, scrambled_state

KEY, BATCH, REAL = jax.random.key(5), make_batch(), [0, 1, 3, 5]
TD3_SMALL = TD3(policy_width=8, critic_width=8, target_noise=0.6, tau=0.25)
D4PG_SMALL = D4PG(policy_width=8, critic_width=8, atoms=5, support=2.0, target_every=3)
ATOMS = np.linspace(-2, 2, 5)


def at(number):
    return Clock(jnp.int32(number), jnp.float32(0))


def next_action(state, noise=0):
    action = np.clip(np.tanh(mlp(state.target_policy, BATCH.next_observation)) + noise, -1, 1)
    return action * ~BATCH.next_absorbing[:, None]


def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum(-1, keepdims=True)


def projected(returns, mass):
    """Each atom takes the mass under a tent around it, as in the paper's appendix."""
    tents = np.maximum(0, 1 - np.abs(np.clip(returns, -2, 2)[..., None] - ATOMS))
    return (mass[..., None] * tents).sum(1)


def test_td3_critic_loss():
    state = scrambled_state(TD3_SMALL)
    noise = np.clip(0.6 * np.asarray(jax.random.normal(KEY, (6, 2))), -0.5, 0.5)
    after = both_q(state.target_critic, BATCH.next_observation, next_action(state, noise)).min(0)
    q = both_q(state.critic.params, BATCH.observation, BATCH.action)
    errors = ((q - BATCH.reward - BATCH.discount * after) ** 2 / 2).mean(0)
    loss, _ = jax.jit(TD3.critic_loss)(TD3_SMALL, state.critic.params, state, BATCH, KEY)
    assert loss == pytest.approx(np.average(errors, weights=BATCH.weight), rel=1e-4)


def test_td3_policy_loss_asks_the_first_critic():
    state = scrambled_state(TD3_SMALL)
    action = np.tanh(mlp(state.policy.params, BATCH.observation))
    q = both_q(state.critic.params, BATCH.observation, action)[0]
    loss, _ = jax.jit(TD3.policy_loss)(TD3_SMALL, state.policy.params, state, BATCH)
    assert loss == pytest.approx(-q[REAL].mean(), rel=1e-4)


@pytest.mark.parametrize(
    ("learner", "number", "share"),
    [(TD3_SMALL, 1, 0), (TD3_SMALL, 2, 0.25), (D4PG_SMALL, 1, 0), (D4PG_SMALL, 2, 1)],
)
def test_both_targets_move_only_when_due(learner, number, share):
    old = scrambled_state(learner)
    new, _ = jax.jit(type(learner).update)(learner, old, BATCH, KEY, at(number))
    trees = [(each.target_policy, each.target_critic) for each in (new, old)]
    trees.append((new.policy.params, new.critic.params))
    for found, before, online in zip(*map(jax.tree.leaves, trees), strict=True):
        np.testing.assert_allclose(found, (1 - share) * before + share * online, atol=1e-6)


def test_the_projection_on_atoms_between_them_and_beyond_them():
    returns, mass = np.array([[-9, -2, 0, 0.25, 2], [1, 1, 1.5, 2, 9]]), np.full((2, 5), 0.2)
    wanted = [[0.4, 0, 0.35, 0.05, 0.2], [0, 0, 0, 0.5, 0.5]]
    np.testing.assert_allclose(projected(returns, mass), wanted)
    np.testing.assert_allclose(jax.jit(D4PG.project)(D4PG_SMALL, returns, mass), wanted, atol=1e-6)


def test_d4pg_critic_loss():
    state = scrambled_state(D4PG_SMALL)
    mass = softmax(mlp(state.target_critic, BATCH.next_observation, next_action(state)))
    target = projected(BATCH.reward[:, None] + BATCH.discount[:, None] * ATOMS, mass)
    predicted = softmax(mlp(state.critic.params, BATCH.observation, BATCH.action))
    wanted = np.average(-(target * np.log(predicted)).sum(1), weights=BATCH.weight)
    loss, _ = jax.jit(D4PG.critic_loss)(D4PG_SMALL, state.critic.params, state, BATCH)
    assert loss == pytest.approx(wanted, rel=1e-4)


def test_d4pg_policy_loss():
    state = scrambled_state(D4PG_SMALL)
    action = np.tanh(mlp(state.policy.params, BATCH.observation))
    q = softmax(mlp(state.critic.params, BATCH.observation, action)) @ ATOMS
    loss, _ = jax.jit(D4PG.policy_loss)(D4PG_SMALL, state.policy.params, state, BATCH)
    assert loss == pytest.approx(-q[REAL].mean(), rel=1e-4)
