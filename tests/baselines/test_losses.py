"""Each baseline's losses against float64 NumPy, written from the formulas."""

import jax
import numpy as np
import pytest
from scipy.stats import norm

from ail.baselines.csil import CSIL, CoherentReward
from ail.baselines.iq_learn import IQLearn
from ail.baselines.ls_iq import LSIQ
from ail.data.clock import Clock
from ail.rewards.base import Context
from tests.helpers import fresh_state, make_batch, mlp, scramble, scrambled_state, softplus

KEY = jax.random.key(5)
NOW, NEXT = jax.random.split(KEY)
SHARED = {"policy_width": 8, "critic_width": 8, "discount": 0.9, "temperature": 0.3}
# Rows 0 and 3 are the policy's, and 1, 2 and 5 the expert's. Row 3 terminates, and 4 is padding.
BATCH = make_batch()
ALL, EXPERT, POLICY = [1, 1, 0.05, 1, 0, 1], [0, 1, 0.05, 0, 0, 1], [1, 0, 0, 1, 0, 0]
ACTING = [1, 1, 0, 1, 0, 1]
GAMMA = np.array([0.9, 0.9, 0.9, 0, 0.9, 0.9])


def mean(values, weights):
    return np.average(values, weights=weights)


def q(params, observation, action):
    return mlp(params, observation, action)[:, 0]


def gaussian(params, observation):
    loc, rho = np.split(mlp(params, observation), 2, -1)
    return loc, softplus(rho) + 0.001


def log_density(action, loc, scale):
    return np.log(norm.pdf(np.arctanh(action), loc, scale) / (1 - action**2)).sum(-1)


def value(critic, policy, key, later=False, prior=None):
    """V at each row's state or its successor. `policy` and `prior` give a location and a scale."""
    seen = BATCH.next_observation if later else BATCH.observation
    absorbing = BATCH.next_absorbing if later else BATCH.absorbing
    loc, scale = policy(seen)
    action = np.tanh(loc + scale * np.asarray(jax.random.normal(key, loc.shape), np.float64))
    cost = log_density(action, loc, scale) - (log_density(action, *prior(seen)) if prior else 0)
    return np.where(absorbing, q(critic, seen, 0 * action), q(critic, seen, action) - 0.3 * cost)


def parts(learner):
    state = scrambled_state(learner)
    critic = state.critic.params

    def policy(seen):
        return gaussian(state.policy.params, seen)

    loss, _ = jax.jit(type(learner).critic_loss)(learner, critic, state, BATCH, KEY)
    values = value(critic, policy, NOW), value(state.target_critic, policy, NEXT, later=True)
    return loss, q(critic, BATCH.observation, BATCH.action), *values


@pytest.mark.parametrize("term", ["value", "v0"])
def test_iq_learn(term):
    loss, taken, now, later = parts(IQLearn(**SHARED, value_term=term))
    y = GAMMA * later
    middle = mean(now - y, ALL) if term == "value" else 0.1 * mean(now, EXPERT)
    wanted = -mean(taken - y, EXPERT) + middle + mean((taken - y) ** 2, ALL) / 2
    assert loss == pytest.approx(wanted, rel=1e-4)


def test_iq_learns_value_passes_gradient_to_the_critic_and_its_target_does_not():
    learner = IQLearn(**SHARED, value_term="v0", reward_penalty=0.0)
    state = scrambled_state(learner)
    slope = jax.jit(jax.grad(lambda params: learner.critic_loss(params, state, BATCH, KEY)[0]))
    assert slope(state.critic.params)["output"]["bias"] == pytest.approx(-1 + 0.1)


@pytest.mark.parametrize(
    ("penalty", "variant"),
    [
        (0.5, {}),
        (20.0, {}),  # so that V̄ is clipped
        (0.5, {"policy_term": "q"}),
        (0.5, {"expert_target": "bootstrap", "lasting_termination": True}),
    ],
)
def test_ls_iq(penalty, variant):
    loss, taken, now, later = parts(LSIQ(**SHARED, reward_penalty=penalty, **variant))
    top = 10 / penalty
    assert (np.abs(later) > top).any() == (penalty == 20)
    high, low = (sign / penalty + GAMMA * np.clip(later, -top, top) for sign in (1, -1))
    if "lasting_termination" in variant:
        high[1:4], low[1:4] = top, -top
    first = mean((taken - (high if "expert_target" in variant else top)) ** 2, EXPERT)
    on_policy_rows = "policy_term" in variant
    second = mean((taken - low) ** 2, POLICY) if on_policy_rows else mean((now - low) ** 2, ALL)
    assert loss == pytest.approx(first + second, rel=1e-4)


def test_the_policy_maximises_the_soft_value_once_its_wait_is_over():
    learner = LSIQ(**SHARED, policy_start=3)
    state = scrambled_state(learner)
    loss, _ = jax.jit(LSIQ.policy_loss)(learner, state.policy.params, state, BATCH, KEY)
    values = value(state.critic.params, lambda seen: gaussian(state.policy.params, seen), KEY)
    assert loss == pytest.approx(-mean(values, ACTING), rel=1e-4)
    for update, moves in (2, False), (3, True):
        new, _ = jax.jit(LSIQ.update)(learner, state, BATCH, KEY, Clock(update, 0.0))
        biases = (each.policy.params["output"]["bias"] for each in (new, state))
        assert np.array_equal(*biases) != moves


def test_the_cloning_term_is_the_modes_error_on_the_experts_steps():
    state = scrambled_state(LSIQ(**SHARED))
    plain, cloning = (
        jax.jit(LSIQ.policy_loss)(learner, state.policy.params, state, BATCH, KEY)[0]
        for learner in (LSIQ(**SHARED), LSIQ(**SHARED, cloning_weight=3.0))
    )
    mode = np.tanh(gaussian(state.policy.params, BATCH.observation)[0])
    error = mean(((mode - BATCH.action) ** 2).mean(1), np.multiply(EXPERT, ACTING))
    assert cloning - plain == pytest.approx(3 * error, rel=1e-3)


COHERENT = CSIL(**SHARED, bottleneck=3, frequencies=4)
NETWORK = COHERENT.policy(2)


def stationary_weights(seed):
    params = scramble(fresh_state(COHERENT).policy.params, seed)
    return params | {"log_scale": params["log_scale"] + 6}  # so that the waves turn


def stationary(params):
    def at(seen):
        scale, frequencies, to_mean, raw = (
            np.float64(params[name]) for name in ("log_scale", "frequencies", "mean", "cholesky")
        )
        u = (mlp(params["torso"], seen) * np.exp(scale)) @ frequencies
        waves = np.arcsin(np.sin(np.hstack([u + np.pi / 4, u - np.pi / 4]))) * np.pi / 8**0.5
        f = waves / 8**0.5
        roots = [np.tril(m, -1) + np.diag(np.exp(np.diag(m))) for m in raw.transpose(1, 0, 2)]
        variance = np.stack([np.diag(f @ root @ root.T @ f.T) for root in roots], 1)
        return f @ to_mean, 0.75**0.5 * np.tanh((1e-5 + variance) ** 0.5)

    return at


def csil_state():
    state = scrambled_state(COHERENT)
    policy = state.policy._replace(params=stationary_weights(1))
    return state._replace(policy=policy, prior=stationary_weights(2))


def bellman(critic, later):
    taken, step = q(critic, BATCH.observation, BATCH.action), 1e-6 * np.eye(2)
    slopes = [(q(critic, BATCH.observation, BATCH.action + d) - taken) / 1e-6 for d in step]
    error = taken - BATCH.reward - GAMMA * later
    return mean(error**2, ALL) + mean(np.square(slopes).sum(0), EXPERT) ** 0.5


def test_csil_clones_the_mean_by_squared_error_and_only_the_spread_by_likelihood():
    params = stationary_weights(1)
    loc, scale = stationary(params)(BATCH.observation)
    error = ((np.tanh(loc) - BATCH.action) ** 2).mean(-1)
    loss, slope = jax.jit(jax.value_and_grad(COHERENT.cloning_loss))(params, BATCH, KEY)
    wanted = mean(error - log_density(np.float64(BATCH.action), loc, scale), ACTING)
    assert loss == pytest.approx(wanted, rel=1e-4)

    def squared_error(params):
        errors = ((NETWORK(params, BATCH.observation).mode() - BATCH.action) ** 2).mean(-1)
        return errors @ np.float32(ACTING) / 4

    alone = jax.jit(jax.grad(squared_error))(params)
    assert np.any(slope.pop("cholesky"))
    assert not np.any(alone.pop("cholesky"))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), slope, alone)


@pytest.mark.parametrize("lift", [0, 100])
def test_csils_critic_and_policy(lift):
    state = csil_state()
    state.target_critic["output"]["bias"] += lift
    policy, prior = stationary(state.policy.params), stationary(state.prior)
    later = value(state.target_critic, policy, KEY, later=True, prior=prior)
    loss, _ = jax.jit(CSIL.critic_loss)(COHERENT, state.critic.params, state, BATCH, KEY)
    assert loss == pytest.approx(bellman(state.critic.params, np.minimum(later, 64.5)), rel=1e-4)
    loss, _ = jax.jit(CSIL.policy_loss)(COHERENT, state.policy.params, state, BATCH, KEY)
    values = value(state.critic.params, policy, KEY, prior=prior)
    assert loss == pytest.approx(-mean(values, ACTING), rel=1e-4)


def test_csils_warm_up_descends_sarsas_loss():
    state, next_action = csil_state(), make_batch(1).action
    later = q(state.target_critic, BATCH.next_observation, next_action)
    critic = jax.tree.map(np.float64, state.critic.params)
    lifted = critic | {"output": critic["output"] | {"bias": critic["output"]["bias"] + 1e-4}}
    new = jax.jit(CSIL.warm_up)(COHERENT, state, BATCH, next_action, KEY)
    slope = 10 * new.critic.adam[0].mu["output"]["bias"]  # Adam's first moment is a tenth of it
    wanted = (bellman(lifted, later) - bellman(critic, later)) / 1e-4
    assert slope == pytest.approx(wanted, rel=1e-3)


def test_the_coherent_reward_and_its_loss():
    source, params, other = CoherentReward(offset=1.0), stationary_weights(1), make_batch(1)
    params["cholesky"] -= 1.5 * np.eye(8, dtype=np.float32)[:, None]
    state = source.init(KEY, Context(BATCH, None, 1, 1, NETWORK, params))
    expert, policy = (
        log_density(np.float64(rows.action), *stationary(params)(rows.observation)) / 2 + np.log(2)
        for rows in (BATCH, other)
    )
    assert policy[[0, 1, 3, 5]].min() < -5 < policy[[0, 1, 3, 5]].max()
    rewards = jax.jit(CoherentReward.reward)(source, state, BATCH)
    np.testing.assert_allclose(rewards, (expert - 1) * ~BATCH.absorbing, rtol=1e-3)
    wanted = mean(policy - 1 + np.exp(-np.maximum(policy, -5)), ACTING) - mean(expert, ACTING)
    loss, _ = jax.jit(CoherentReward.loss)(source, params, state, BATCH, other)
    assert loss == pytest.approx(wanted, rel=1e-3)
