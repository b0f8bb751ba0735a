import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ail.data.clock import Clock
from ail.learners.sac import SAC
from tests.helpers import START, both_q, make_batch, mlp, scrambled_state, softplus

KEY = jax.random.key(5)
BATCH = make_batch()
SIZES = {"policy_width": 8, "critic_width": 8}
update = jax.jit(SAC.update)


def sample(params, observation):
    """Return the mode, a sample and its log-probability, by the textbook's change of variables."""
    loc, rho = np.split(mlp(params, observation), 2, -1)
    scale = softplus(rho) + 0.001
    raw = loc + scale * np.asarray(jax.random.normal(KEY, loc.shape))
    density = np.exp(-(((raw - loc) / scale) ** 2) / 2) / (scale * np.sqrt(2 * np.pi))
    return np.tanh(loc), np.tanh(raw), np.log(density / (1 - np.tanh(raw) ** 2)).sum(-1)


@pytest.mark.parametrize("layer_norm", [False, True])
def test_critic_loss(layer_norm):
    sac = SAC(**SIZES, initial_temperature=0.3, layer_norm=layer_norm)
    state = scrambled_state(sac)
    _, action, log_prob = sample(state.policy.params, BATCH.next_observation)
    soft = both_q(state.target_critic, BATCH.next_observation, action).min(0) - 0.3 * log_prob
    absorbed = both_q(state.target_critic, BATCH.next_observation, 0 * action).min(0)
    after = np.array([soft[0], absorbed[1], absorbed[2], 0, soft[4], soft[5]])
    q = both_q(state.critic.params, BATCH.observation, BATCH.action)
    errors = ((q - BATCH.reward - 0.9 * after) ** 2 / 2).mean(0)

    loss, _ = jax.jit(SAC.critic_loss)(sac, state.critic.params, state, BATCH, KEY)
    assert loss == pytest.approx(np.average(errors, weights=[1, 1, 0.05, 1, 0, 1]), rel=1e-4)


def test_policy_loss_skips_absorbing_rows_and_clones_only_the_experts():
    sac = SAC(**SIZES, initial_temperature=0.3, cloning_weight=2.0)
    state = scrambled_state(sac)
    mode, action, log_prob = sample(state.policy.params, BATCH.observation)
    q = both_q(state.critic.params, BATCH.observation, action).min(0)
    real, cloning = [0, 1, 3, 5], ((mode - BATCH.action)[[1, 5]] ** 2).mean()

    loss, metrics = jax.jit(SAC.policy_loss)(sac, state.policy.params, state, BATCH, KEY)
    assert loss == pytest.approx((0.3 * log_prob - q)[real].mean() + 2 * cloning, rel=1e-4)
    assert metrics["cloning_loss"] == pytest.approx(cloning, rel=1e-4)
    assert metrics["entropy"] == pytest.approx(-log_prob[real].mean() / 2, rel=1e-4)


def test_temperature_loss():
    loss, _ = SAC(target_entropy=-0.5).temperature_loss(jnp.float32(-2), jnp.float32(0.25))
    assert loss == -1.5


@pytest.mark.parametrize(("target", "sign"), [(-5.0, -1), (5.0, 1)])
def test_the_temperature_moves_entropy_towards_its_target(target, sign):
    sac = SAC(**SIZES, target_entropy=target, learning_rate=0.01)
    state, _ = update(sac, scrambled_state(sac), BATCH, KEY, START)
    assert state.log_temperature.params == pytest.approx(0.01 * sign, rel=1e-3)


def test_targets_follow_their_critics_by_tau():
    sac = SAC(**SIZES, tau=0.25)
    old = scrambled_state(sac)
    new, _ = update(sac, old, BATCH, KEY, START)
    trees = (new.target_critic, old.target_critic, new.critic.params)
    for found, before, online in zip(*map(jax.tree.leaves, trees), strict=True):
        np.testing.assert_allclose(found, 0.75 * before + 0.25 * online, atol=1e-6)


@pytest.mark.parametrize(("number", "moves"), [(3, False), (4, True)])
def test_the_policy_waits_its_turn(number, moves):
    sac = SAC(**SIZES, policy_every=2)
    old = scrambled_state(sac)
    new, _ = update(sac, old, BATCH, KEY, Clock(jnp.int32(number), jnp.float32(0)))
    assert (
        new.policy.params["output"]["bias"] != old.policy.params["output"]["bias"]
    ).any() == moves
    assert new.critic.params["q1"]["output"]["bias"] != old.critic.params["q1"]["output"]["bias"]


@pytest.mark.parametrize(("progress", "rate"), [(0, 1), (1 / 3, 0.8), (0.5, 0.6), (1, 0.2)])
def test_a_rate_decays_along_a_cosine(progress, rate):
    assert Clock(0, progress).decayed(1.0, 0.8) == pytest.approx(rate)
