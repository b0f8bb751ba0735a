import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ail.data.encoding import Encoding
from ail.data.episode import Episode
from ail.data.expert import ExpertData
from ail.data.goal import goal_of
from ail.networks.chunks import ChunkedPolicy
from ail.networks.policies import PolicyNetwork
from ail.samplers.base import Pool
from tests.helpers import plain_scales


def whole(episodes):
    return [(episode, range(len(episode))) for episode in episodes]


def reaching(count, units=1.0):
    """Columns: a position that ends 3 past a target, the target, and one that wanders."""
    random, episodes = np.random.default_rng(0), []
    for target in random.uniform(-10, 10, count):
        path = np.linspace(random.uniform(-10, 10), target + 3 + random.normal(0, 0.01), 6)
        seen = np.stack([path, np.full(6, target), random.normal(size=6)], 1)
        episodes.append(Episode(seen * units, np.linspace(0.1, 0.5, 5)[:, None]))
    return whole(episodes)


def test_the_goal_follows_a_column_that_is_fixed_in_each_episode_in_any_units():
    goal, units = goal_of(reaching(20)), np.array([1e-3, 50, 7])
    assert (goal.sharpness > 0).tolist() == [True, False, False]
    np.testing.assert_allclose(goal.reached_from(np.array([0, 5, 9])), [8, 5, 9], atol=0.02)
    seen = jnp.array([[8.0, 5, 9], [-4, 5, 9]])
    assert abs(goal.features(seen)[0, 0]) < 0.05
    other = goal_of(reaching(20, units)).features(seen * units)
    np.testing.assert_allclose(other, goal.features(seen), atol=1e-4)


def test_too_few_episodes_show_no_goal():
    assert not goal_of(reaching(4)).sharpness.any()


def test_only_a_reward_source_sees_a_demonstration_stay_at_the_goal():
    chosen = reaching(6)
    chosen[0] = dataclasses.replace(chosen[0][0], terminated=True), range(5)
    expert = ExpertData.of(chosen, goal=goal_of(chosen), time_limit=12)
    assert (expert.size, expert.held) == (6 * 5 + 1, 5 * 7)
    for held, share in (False, 0), (True, 35 / 66):
        rows, successors, _ = expert.sample(jax.random.key(0), 4000, held=held)
        stays = (rows.observation == successors.observation).all(1)
        assert stays.mean() == pytest.approx(share, abs=0.03)
    position, target, _ = rows.observation[stays].T
    np.testing.assert_allclose(position, target + 3, atol=0.02)
    assert set(rows.action[stays, 0].tolist()) == {0.5}


def test_a_chunk_stays_in_its_episode_and_is_discounted_by_its_steps():
    chosen = reaching(6)
    expert = ExpertData.of(chosen, goal=goal_of(chosen), time_limit=7)
    encoding = Encoding(normalisation="none", absorbing=False)
    batch = Pool(None, expert, encoding, plain_scales(3, 1), 0.5, None, chunk=3).expert_chunks()
    wanted = [[1, 2, 3], [2, 3, 4], [3, 4, 5], [4, 5, 5], [5, 5, 5], [1, 2, 3]]
    np.testing.assert_allclose(10 * batch.action[:6], wanted, rtol=1e-6)
    assert batch.discount[:5].tolist() == [1 / 8, 1 / 8, 1 / 8, 1 / 4, 1 / 2]
    later = chosen[0][0].observations[[3, 4, 5, 5, 5]]
    np.testing.assert_allclose(batch.next_observation[:5], later, rtol=1e-6)
    assert batch.weight.tolist() == [1] * 30 + [0] * 12


class Ramp(PolicyNetwork):
    def select_action(self, params, state, observation, key):
        return observation + jnp.arange(3) / 10, state


@pytest.mark.parametrize("key", [None, jax.random.key(0)])
def test_each_row_plays_its_own_chunk_to_the_end(key):
    policy, rows = ChunkedPolicy(Ramp(), 3, 1), 100 * np.arange(30.0)[:, None]
    state, actions, act = policy.initial_state(rows), [], jax.jit(policy.select_action)
    for step in range(5):
        if step == 1:  # the last row starts a new episode
            state = state._replace(played=state.played.at[-1].set(3))
        action, state = act(None, state, rows + step, key)
        actions.append(action - rows)
    wanted = [[0, 0.1, 0.2, 3, 3.1]] * 29 + [[0, 1, 1.1, 1.2, 4]]
    np.testing.assert_allclose(np.concatenate(actions, 1), wanted, atol=1e-3)
