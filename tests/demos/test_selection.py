import pytest
from hypothesis import given
from hypothesis import strategies as st

import ail
from ail.demos.selection import digest, select
from tests.helpers import make_episode

EPISODES = [make_episode(length, seed=length) for length in (3, 25, 40, 61, 100)]


@given(st.permutations(EPISODES), st.integers(1, 5), st.integers(1, 30), st.integers(0, 2**32 - 1))
def test_a_selection_ignores_file_order_and_starts_any_larger_one(shuffled, count, stride, seed):
    chosen = select(shuffled, count, stride, seed)
    assert chosen == select(EPISODES, 5, stride, seed)[:count]
    assert digest(shuffled) == digest(EPISODES)
    for episode, times in chosen:
        assert times[0] < stride
        assert times == range(times[0], len(episode), stride)


def test_seeds_reach_every_episode_and_offset():
    firsts = [select(EPISODES[1:], 1, 4, seed)[0] for seed in range(200)]
    assert len({(len(episode), times[0]) for episode, times in firsts}) == 4 * 4


def test_too_many_trajectories():
    with pytest.raises(ail.InputError, match="is 6, but the source has only 5"):
        select(EPISODES, 6, 1, 0)
