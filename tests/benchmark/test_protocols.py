from types import SimpleNamespace

import pytest

import ail
from ail.config.presets import build_config
from ail.config.resolve import resolve
from tests.helpers import make_episode


def protocol(env, changes, steps=300):
    """Return the protocol that is left to a run of `best`, on demonstrations of so many steps."""
    simulator = SimpleNamespace(name=env, own_limit=200)
    simulator.action_space = ail.make_env("hopper").action_space
    config = build_config(env, "best", [{"demos.source": "official"}, changes])
    return resolve(config, simulator, [make_episode(steps)] * 11, {}).protocol


@pytest.mark.parametrize(
    ("env", "changes", "reason"),
    [
        ("hopper", {"reward": "task"}, "it learns from the task's reward"),
        ("hopper", {"eval.action": "sample"}, "eval.action is sample, not mode"),
        ("hopper", {"eval.every": 7}, "eval.every is 7, not 100000"),
        ("hopper", {"steps": 5000}, "steps is 5000, not 1000000"),
        ("hopper", {"planned_steps": 2_000_000}, "planned_steps is 2000000, not 0"),
        ("hopper", {"time_limit": 300}, "time_limit is 300"),
        ("door-human", {"time_limit": 50}, "time_limit is 50"),
    ],
)
def test_a_departure_loses_the_protocol(env, changes, reason, caplog):
    assert protocol(env, changes) is None
    assert f"not under protocol study-1: {reason}" in caplog.text


@pytest.mark.parametrize(
    ("env", "changes", "steps"),
    [
        ("hopper", {"reward": "constant"}, 300),
        ("hopper", {"planned_steps": 1_000_000}, 300),
        ("door-human", {"time_limit": 300}, 300),
        ("pen", {}, 100),
    ],
)
def test_the_method_and_a_hands_own_time_limit_are_no_departure(env, changes, steps, caplog):
    assert protocol(env, changes, steps) == "study-1"
    assert "protocol" not in caplog.text
