import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ail.data.encoding import Encoding
from ail.data.expert import ExpertData
from ail.data.moments import Moments
from tests.helpers import make_episode, plain_scales


def encode(episode, times, **settings):
    expert = ExpertData.of([(episode, times)])
    drawn = expert.take(jnp.arange(len(expert.used)))
    return Encoding(**settings).batch(plain_scales(11, 3), drawn, 0.5, from_expert=True)


def test_a_termination_leads_to_the_absorbing_state_and_adds_one_row():
    episode = make_episode(2, terminated=True)
    batch = encode(episode, range(2), absorbing_distance=7.0)
    real, sink = np.pad(episode.observations, [(0, 0), (0, 1)]), np.r_[np.zeros(11), 7]
    np.testing.assert_array_equal(batch.observation, [real[0], real[1], sink])
    np.testing.assert_array_equal(batch.next_observation, [real[1], sink, sink])
    np.testing.assert_array_equal(batch.action, [*episode.actions, np.zeros(3)])
    assert batch.discount.tolist() == [0.5] * 3
    assert batch.next_absorbing.tolist() == [False, True, True]
    assert batch.action_weight.tolist() == [1, 1, 0]


def test_a_time_limit_does_neither():
    episode = make_episode(2)
    batch = encode(episode, range(2))
    np.testing.assert_array_equal(batch.next_observation[:, :-1], episode.observations[1:])
    assert (batch.discount == 0.5).all()
    assert not batch.next_absorbing.any()


def test_without_the_absorbing_state_a_termination_stops_the_bootstrap():
    episode = make_episode(2, terminated=True)
    batch = encode(episode, range(2), absorbing=False)
    assert batch.weight.tolist() == [1, 1, 0]
    assert batch.discount[:2].tolist() == [0.5, 0]
    np.testing.assert_array_equal(batch.next_observation[:2], episode.observations[1:])


def test_thinning_keeps_the_absorbing_row_at_a_weight_of_one_over_the_stride():
    episode = make_episode(50, terminated=True)
    batch = encode(episode, range(3, 50, 20))
    np.testing.assert_allclose(batch.weight, [1, 1, 1, 0.05])
    assert batch.absorbing.tolist() == [False, False, False, True]
    np.testing.assert_array_equal(batch.next_observation[:3, :-1], episode.observations[4::20])


def test_the_demonstrations_rewards_never_reach_a_batch():
    assert not encode(make_episode(5), range(5)).reward.any()


@pytest.mark.parametrize(("low", "high"), [(-0.4, 0.4), (0.0, 5.0)])
def test_actions_map_to_the_bounds_and_back(low, high):
    codec, unit = plain_scales(1, 3, low, high).actions, jnp.array([-1.0, 0.0, 1.0])
    np.testing.assert_allclose(codec.decode(unit), [low, (low + high) / 2, high])
    np.testing.assert_allclose(codec.encode(codec.decode(unit)), unit)
    assert codec.encode(jnp.array([low - 4, low, high + 4])).tolist() == [-1, -1, 1]


def test_normalisation_with_a_floor_a_clip_and_fewer_columns():
    moments = Moments(jnp.int32(9), jnp.array([1.0, 1.0, 1.0]), jnp.array([4.0, 0.25, 1.0]))
    encoding = Encoding(spread_floor=0.5, clip=5.0, columns=2)
    seen = encoding.observe(plain_scales(3, 1)._replace(moments=moments), jnp.array([6, -9, 3.0]))
    assert seen.tolist() == [2, -5, 0]


def test_moments_gathered_in_pieces_match_numpy_and_leave_constant_columns_alone():
    random = np.random.default_rng(0)
    values = (random.normal(size=(6, 50, 3)) * [3, 0.01, 0] + [5, -2, 8.9]).astype(np.float32)
    counted = random.random((6, 50)) < 0.8
    moments = Moments.empty(3)
    for piece in zip(values, counted, strict=True):
        moments = jax.jit(Moments.add)(moments, *piece)
    wanted = values[counted].astype(np.float64)
    np.testing.assert_allclose(moments.mean, wanted.mean(0), rtol=1e-5)
    np.testing.assert_allclose(moments.spread(0), [*wanted.std(0)[:2], 1], rtol=1e-4)
