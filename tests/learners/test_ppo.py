import dataclasses

import jax
import numpy as np
import pytest

from ail.config.run import Config
from ail.learners.ppo import PPO, Experience
from ail.settings.fields import component
from ail.settings.tree import apply
from ail.training.trainer import Trainer
from tests.helpers import Counter, make_batch, mlp, scrambled_state, softplus
from tests.training.probes import advance

KEY, BATCH = jax.random.key(5), make_batch()
LEARNER = PPO(policy_width=8, critic_width=8, discount=0.9, gae_lambda=0.5, entropy_cost=0.1)


def value(state, observation):
    return mlp(state.critic.params, observation)[:, 0] / (1 - 0.9)


def log_prob(state, raw):
    loc, rho = np.split(mlp(state.policy.params, BATCH.observation), 2, -1)
    scale = softplus(rho) + 0.001
    raw = raw(loc, scale)
    density = np.exp(-(((raw - loc) / scale) ** 2) / 2) / (scale * np.sqrt(2 * np.pi))
    return np.log(density / (1 - np.tanh(raw) ** 2)).sum(-1)


def test_advantages_carry_into_the_absorbing_state_and_stop_between_episodes():
    state = scrambled_state(LEARNER)
    now, after, r = (
        value(state, BATCH.observation),
        value(state, BATCH.next_observation),
        BATCH.reward,
    )
    falls = r[1] + 0.9 * r[2] / (1 - 0.9) - now[1]
    wanted = [r[0] + 0.9 * after[0] - now[0] + 0.9 * 0.5 * falls, falls, 0, r[3] - now[3], 0]
    rows = jax.jit(PPO.judge)(LEARNER, state, jax.tree.map(lambda column: column[None], BATCH))
    np.testing.assert_allclose(rows.advantage[0], wanted, rtol=1e-4)
    np.testing.assert_allclose(rows.target[0], wanted + now[:5], rtol=1e-4)
    assert rows.weight[0].tolist() == [1, 1, 0, 1, 0]


def test_both_losses():
    state, ratio = scrambled_state(LEARNER), np.array([0.5, 0.5, 1.1, 1.5, 9, 1.5])
    advantage = np.array([1, -1, 1, 1, 1, -1.0])
    old = log_prob(state, lambda *_: np.arctanh(np.float64(BATCH.action))) - np.log(ratio)
    rows = Experience(BATCH.observation, BATCH.action, old, advantage, BATCH.reward, BATCH.weight)

    noise = np.asarray(jax.random.normal(KEY, (6, 2)))
    entropy = -log_prob(state, lambda loc, scale: loc + scale * noise)
    wanted = -np.average([0.5, -0.8, 1.1, 1.2, 0, -1.5] + 0.1 * entropy, weights=BATCH.weight)
    loss, metrics = jax.jit(PPO.policy_loss)(LEARNER, state.policy.params, rows, KEY)
    assert loss == pytest.approx(wanted, rel=1e-4)
    assert metrics["clipped_share"] == pytest.approx(4 / 4.05)

    errors = (value(state, BATCH.observation) - BATCH.reward) ** 2 / 2
    loss, _ = jax.jit(PPO.critic_loss)(LEARNER, state.critic.params, rows)
    assert loss == pytest.approx(np.average(errors, weights=BATCH.weight), rel=1e-4)


@component
class Summing(PPO):
    def critic_loss(self, params, rows):
        loss, _ = super().critic_loss(params, rows)
        return loss, {"steps": rows.weight.sum(), "counts": rows.observation[:, 0] @ rows.weight}


def test_an_update_trains_on_every_step_though_episodes_end():
    config = apply(Config(), {"steps": 48, "envs": 2, "replay.batch_size": 4, "reward": "constant"})
    config = apply(config, {"observations.normalisation": "none"})
    learner = Summing(policy_width=8, critic_width=8, unroll=6, epochs=1, minibatches=1)
    config = dataclasses.replace(config, learner=learner)
    metrics = advance(Trainer([config], lambda: Counter(terminate_every=1))).pop_metrics()
    assert (metrics["steps"], metrics["counts"]) == (24, 8 * (0 + 1 + 2))
