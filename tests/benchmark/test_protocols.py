import pytest

from ail.benchmark.protocols import keep_or_drop
from ail.config.presets import build_config

RESOLVED = {"demos.trajectories": 11, "demos.stride": 20, "eval.every": 100_000}


def protocol(env, changes):
    return keep_or_drop(build_config(env, "best", [RESOLVED, changes])).protocol


@pytest.mark.parametrize(
    ("env", "changes", "reason"),
    [
        ("hopper", {"reward": "task"}, "it learns from the task's reward"),
        ("hopper", {"eval.action": "sample"}, "eval.action is sample, not mode"),
        ("hopper", {"planned_steps": 2_000_000}, "planned_steps is 2000000, not 0"),
        ("hopper", {"time_limit": 300}, "time_limit is 300"),
        ("door-human", {"time_limit": 50}, "time_limit is 50"),
    ],
)
def test_a_departure_loses_the_protocol(env, changes, reason, caplog):
    assert protocol(env, changes) is None
    assert reason in caplog.text


@pytest.mark.parametrize(
    ("env", "changes"),
    [
        ("hopper", {"reward": "constant"}),
        ("hopper", {"planned_steps": 1_000_000}),
        ("door-human", {"time_limit": 300}),
        ("pen", {"time_limit": 100}),
    ],
)
def test_the_method_and_a_hands_own_time_limit_are_no_departure(env, changes, caplog):
    assert protocol(env, changes) == "study-1"
    assert not caplog.text
