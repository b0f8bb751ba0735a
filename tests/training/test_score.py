import numpy as np
import pytest

from ail.data.episode import Episode
from ail.demos.checks.scale import ScoreScale, measure_scale
from ail.envs.adapter import Adapter
from tests.helpers import Counter


def counter(time_limit=5, **keywords):
    kind = type("Limited", (Counter,), {"time_limit": time_limit})
    return lambda: Adapter(kind(**keywords), "counter", 5, time_limit)


def episode(total, length=5, terminated=False):
    rewards = None if total is None else np.full(length, total / length)
    return Episode(np.zeros((length + 1, 1)), np.zeros((length, 1)), rewards, terminated)


def test_the_scale_runs_from_a_random_policy_to_the_whole_set():
    scale = measure_scale(counter(), [episode(30), episode(20, 2, terminated=True)])
    assert scale == (5, 25)
    assert [scale.score(value) for value in (5, 15, 35)] == [0, 0.5, 1.5]


def test_the_random_policy_is_uniform_within_the_tasks_bounds():
    scale = measure_scale(counter(reward=float, bounds=(2, 4)), [episode(100)])
    assert scale.random_return == pytest.approx(15, abs=0.6)


def test_a_fragment_does_not_lower_the_experts_return(caplog):
    assert measure_scale(counter(), [episode(30), episode(6, length=1)]).expert_return == 30
    assert "leaves out 1 " in caplog.text


@pytest.mark.parametrize(
    ("demonstration", "why"),
    [
        (episode(5.1), "not clearly above"),
        (episode(-20), "not clearly above"),
        (episode(None), "no rewards"),
        (episode(50, length=2), "neither in a termination nor at the task's limit"),
        (episode(50, length=9), "neither in a termination nor at the task's limit"),
    ],
)
def test_a_meaningless_score_is_left_empty_with_a_notice(demonstration, why, caplog):
    assert measure_scale(counter(), [demonstration]) == ScoreScale()
    assert ScoreScale().score(10) is None
    assert why in caplog.text


def test_under_another_time_limit_the_expert_is_measured_over_as_many_steps(caplog):
    episodes = [episode(50), episode(8, 1, terminated=True)]
    assert measure_scale(counter(2), episodes) == (2, 14)
    assert measure_scale(counter(9), episodes) == ScoreScale()
    assert "stop at 5 steps, and time_limit is 9" in caplog.text


def test_the_failures_alone_do_not_stand_for_people_who_stop_at_the_goal(caplog):
    stopped = [episode(40, length) for length in (2, 3, 2)]
    assert measure_scale(counter(), [*stopped, episode(10)]) == ScoreScale()
    assert "The others alone would mislead" in caplog.text
