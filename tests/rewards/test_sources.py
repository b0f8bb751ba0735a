import jax
import numpy as np
import pytest

from ail.config.tables import REWARDS
from ail.data.rows import FALLEN, STEP, Rows
from ail.data.step import Step
from ail.networks.policies import GaussianPolicy
from ail.rewards.base import Context
from ail.rewards.fixed import SQIL, ConstantReward
from ail.rewards.pwil import PWIL
from tests.helpers import make_batch

BATCH, KEY = make_batch(), jax.random.key(0)
SHOWN = Rows(BATCH.observation, BATCH.action, BATCH.reward, np.int8([STEP] * 5 + [FALLEN]))


def make_step(seed, ended=(False, False), reward=0.0):
    rows, flags = make_batch(seed), np.ones(2, bool)
    observation, action = rows.observation[:2], rows.action[:2]
    return Step(
        observation, action, np.full(2, reward), observation, ~flags, np.array(ended), flags
    )


@pytest.mark.parametrize("name", REWARDS)
def test_every_source_pays_each_row_and_only_the_tasks_reads_the_true_reward(name):
    source = REWARDS[name]()

    @jax.jit
    def pay():
        policy = GaussianPolicy(2, 1, 8, "relu")
        context = Context(BATCH, SHOWN, 2, 10, policy, policy.init(KEY, BATCH.observation))
        state = source.init(KEY, context)
        state, step = source.collect(state, make_step(1, reward=np.nan))
        return source.reward(state, BATCH._replace(reward=step.reward.repeat(3)))

    assert np.isfinite(pay()).tolist() == [name != "task"] * 6


def test_the_constant_pays_for_staying_alive():
    assert ConstantReward(value=2.0).reward((), BATCH).tolist() == [2, 2, 0, 2, 2, 2]


def test_sqil_pays_the_experts_steps():
    assert SQIL().reward((), BATCH).tolist() == [0, 1, 0, 0, 0, 1]
    assert SQIL(value=3.0).reward((), BATCH).tolist() == [0, 3, 0, 0, 0, 3]


def test_pwil_can_keep_fewer_points_and_states_alone():
    source = PWIL(actions=False, stride=2)
    state = source.init(KEY, Context(BATCH, SHOWN, 2, 3))
    np.testing.assert_allclose(state.points * state.spread, SHOWN.observation[::2], rtol=1e-5)
    step = make_step(1)._replace(observation=SHOWN.observation[2:4])
    at_a_point, elsewhere = jax.jit(PWIL.collect)(source, state, step)[1].reward
    assert (at_a_point, source.needs_actions) == (pytest.approx(5, rel=1e-4), False)
    assert elsewhere < 1


@pytest.mark.parametrize("limit", [2, 7])
def test_pwil_spends_the_nearest_mass_and_refills_it_each_episode(limit):
    points = np.concatenate([SHOWN.observation, SHOWN.action], 1, dtype=np.float64)[:5]
    masses = np.full((2, 5), 1 / 5)

    def wanted(pair, mass):
        distances = np.linalg.norm((points - pair) / points.std(0), axis=1)
        owed, cost = 1 / limit, 0
        for i in np.argsort(distances):
            taken = min(owed, mass[i])
            mass[i], owed, cost = mass[i] - taken, owed - taken, cost + taken * distances[i]
        return 0 if owed > 1e-9 else 5 * np.exp(-0.5 * limit * cost / np.sqrt(5))

    source, collect = PWIL(sharpness=0.5), jax.jit(PWIL.collect)
    state = source.init(KEY, Context(BATCH, SHOWN, 2, limit))
    for time in range(limit + 1):
        state, step = collect(source, state, make_step(time + 1, ended=(time == 1, False)))
        pairs = np.concatenate([step.observation, step.action], 1)
        np.testing.assert_allclose(step.reward, list(map(wanted, pairs, masses)), rtol=1e-4)
        if time == 1:
            masses[0] = 1 / 5
    assert step.reward[0] > step.reward[1] == 0
