import collections

import jax
import numpy as np
import pytest

from ail.data.batch import fold
from ail.data.encoding import Encoding
from ail.data.replay import Replay
from ail.data.rows import STEP
from ail.data.step import Step
from ail.envs.batch import EnvBatch
from tests.helpers import Counter, plain_scales

insert = jax.jit(Replay.insert)


def fill(length, steps):
    """One environment is truncated, one terminates, and one does both in turn."""
    periods = iter([None, 1, 2])
    envs = EnvBatch(lambda: Counter(next(periods)), [0, 1, 2])
    replay = Replay.empty(3, length, 1, 1)
    for _ in range(steps):
        replay = insert(replay, envs.step(envs.observations / 10, np.ones(3, bool)))
    return replay


def sample(replay, absorbing, size=2000):
    drawn = replay.sample(jax.random.key(0), size)
    batch = Encoding(absorbing=absorbing).batch(plain_scales(1, 1), drawn, 0.5, from_expert=False)
    return jax.tree.map(lambda column: np.asarray(column)[np.asarray(batch.weight) > 0], batch)


@pytest.mark.parametrize("length", [2, 7, 100])
@pytest.mark.parametrize("steps", [1, 5, 23, 24])
def test_no_transition_spans_a_reset_or_the_rings_seam(length, steps):
    batch = sample(fill(length, steps), absorbing=False)
    assert len(batch.weight) > 200
    np.testing.assert_array_equal(batch.next_observation, batch.observation + 1)
    np.testing.assert_allclose(batch.action, batch.observation / 10, atol=1e-7)
    assert set(batch.next_observation[batch.discount == 0].ravel()) <= {3}


def test_every_transition_and_one_absorbing_row_a_termination_are_equally_likely():
    batch = sample(fill(100, 15), absorbing=True, size=100_000)
    kinds = np.where(batch.absorbing, -1, batch.observation[:, 0])
    found = collections.Counter(kinds.tolist())
    # Episodes of lengths 5, 5, 5; five times 3; and 5, 3, 5 with 2 steps of a fourth.
    wanted = {0: 12, 1: 12, 2: 11, 3: 5, 4: 5, -1: 6}
    assert found.keys() == wanted.keys()
    for kind, rows in wanted.items():
        assert found[kind] / len(kinds) == pytest.approx(rows / 51, abs=0.005)


def test_an_environment_that_sat_out_stores_nothing():
    step = EnvBatch(Counter, [0, 1]).step(np.zeros((2, 1), np.float32), np.arange(2) < 1)
    replay = insert(Replay.empty(2, 4, 1, 1), step)
    assert replay.cursor.tolist() == [1, 0]
    assert replay.rows.kind.tolist() == [[1, 0, 0, 0], [0, 0, 0, 0]]


@pytest.mark.parametrize(("length", "stored"), [(100, 14), (7, 7)])
def test_trimming_drops_only_unwritten_rows(length, stored):
    replay = fill(length, 10)
    assert replay.trimmed().rows.kind.shape == (3, stored)
    jax.tree.map(np.testing.assert_array_equal, replay.trimmed().padded(length), replay)


@pytest.mark.parametrize("absorbing", [False, True])
@pytest.mark.parametrize("length", [7, 100])
def test_a_window_sums_to_its_episodes_end_and_on_into_the_absorbing_state(length, absorbing):
    replay = fill(length, 24)

    @jax.jit
    def windows():
        drawn = replay.sample(jax.random.key(0), 500, window=3)
        steps = Encoding(absorbing=absorbing).batch(
            plain_scales(1, 1), drawn, 0.5, from_expert=False
        )
        return fold(steps._replace(reward=jax.numpy.where(steps.absorbing, 8.0, 1.0)))

    batch = jax.device_get(windows())
    columns = batch.observation[:, 0], batch.reward, batch.discount, batch.next_absorbing
    found = {tuple(row) for row in np.stack(columns, 1)[batch.action_weight > 0].tolist()}
    whole = {(count, 1.75, 0.125, 0) for count in range(3)}
    cut = {(3, 1.5, 0.25, 0), (4, 1, 0.5, 0)}  # by the time limit
    terminated = {(0, 1.75, 0, 0), (1, 1.5, 0, 0), (2, 1, 0, 0)}
    if absorbing:
        terminated = {(0, 1.75, 0.125, 1), (1, 3.5, 0.125, 1), (2, 7, 0.125, 1)}
    unfinished = {(2, 1.5, 0.25, 0), (3, 1, 0.5, 0)}  # the first environment is at 4
    assert terminated | unfinished <= found <= whole | cut | terminated | unfinished


def test_a_capacity_keeps_to_the_newest_rows():
    replay = fill(100, 24)
    numbered = replay.rows._replace(
        reward=np.tile(np.arange(100.0), (3, 1)) - replay.cursor[:, None]
    )
    replay = replay._replace(rows=numbered)
    assert set(replay.sample(jax.random.key(0), 200, capacity=9).rows.reward.tolist()) == {
        -1,
        -2,
        -3,
    }


def numbered_steps(length, count):
    """Three streams, whose episodes end never, every third step and on every step."""
    replay, yes = Replay.empty(3, length, 1, 1), np.ones(3, bool)
    for number in range(count):
        ended, column = (
            np.array([False, number % 3 == 2, True]),
            np.full((3, 1), number, np.float32),
        )
        replay = replay.insert(Step(column, column, column[:, 0], column, ended, ended, yes))
    return replay


def steps_in(drawn):
    counted = np.reshape((drawn.weight > 0) & (drawn.rows.kind == STEP), (3, -1, 3))[..., :-1]
    numbers = np.reshape(drawn.rows.reward, (3, -1, 3))[..., :-1]
    return [sorted(stream[marks]) for stream, marks in zip(numbers, counted, strict=True)]


def test_fragments_hold_each_new_step_once_however_many_episodes_end():
    drawn = numbered_steps(13, 20).latest(6, 2)
    assert steps_in(drawn) == [[14, 15, 16, 17, 18, 19]] * 3
    assert drawn.rows.reward[:3].tolist() == [[18, 19, 0], [16, 17, 18], [14, 15, 16]]


def test_a_shorter_ring_that_has_wrapped_keeps_its_newest_steps_in_order():
    replay = jax.device_get(numbered_steps(7, 20)).trimmed().padded(13)
    assert steps_in(jax.device_put(replay).latest(2, 2)) == [[18, 19]] * 3
