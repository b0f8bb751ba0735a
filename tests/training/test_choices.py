"""No dead option: every choice of the study does something wherever the table says it does."""

import contextlib
import functools
import io
import json

import numpy as np
import pytest

from ail.benchmark.score import ScoreScale
from ail.cli.main import main
from ail.config.checks import check
from ail.config.presets import build_config
from ail.config.run import Config
from ail.settings.tree import apply
from ail.training.evaluation import play, summarise
from ail.training.setup import Preparer
from tests.helpers import Counter
from tests.training.probes import counting_expert, train

with contextlib.redirect_stdout(io.StringIO()) as printed:
    main(["choices", "--json"])
ROWS = json.loads(printed.getvalue())
CHOICES = [row for row in ROWS if row["study"]]

SMALL = {
    "steps": 104,
    "replay": {"start": 40, "batch_size": 8, "ratio": 2},
    "learner": {"policy_depth": 1, "critic_depth": 1},
    "reward": {"width": 8, "output_scale": 3, "regularisers": "none"},
}
SMALL_PPO = {"learner.unroll": 4, "learner.epochs": 2, "learner.minibatches": 2}
# The study's values of these tell apart only in a run far longer than a test.
SCALED_DOWN = {
    "C7": 4,
    "C12": 1e-4,
    "C22": 1e-4,
    "C27": 4,
    "C28": 16,
    "C34": 5,
    "C43": 16,
    "C33": 3,
}


def make_env():
    return Counter(terminate_every=2, reward=float)


@functools.cache
def outcome(*changes):
    """Return the weights and the evaluation that a short run ends with."""
    changes = dict(changes)
    if changes.get("learner.name") == "ppo":
        changes = SMALL_PPO | changes
    trainer = train(make_env, SMALL, changes, expert=counting_expert(0.2))
    policy, action = trainer.policy(ScoreScale()), trainer.config.eval.action
    found = summarise(policy, play(policy, make_env, [0], 0, action))
    weights = {name: array for name, array in trainer.weights().items() if "policy/" in name}
    return np.concatenate([[found.mean_return], *map(np.ravel, weights.values())])


def test_the_table_has_the_56_choices_and_each_value_can_be_set():
    assert {row["study"] for row in CHOICES} == {f"C{number}" for number in range(1, 57)}
    for row in ROWS:
        assert set(row) == {"key", "study", "default", "values", "requires"}
        assert len(row["values"]) >= 2 or not row["study"]
        for value in (row["default"], *row["values"]):
            typed = value if isinstance(value, dict | list) else str(value)
            apply(Config(), {**row["requires"], row["key"]: typed})


def test_each_choice_has_one_row_whose_requirements_start_under_best():
    assert [row["requires"] for row in CHOICES if row["study"] == "C27"] == [
        {"learner.name": "sac"}
    ]
    assert len({row["study"] for row in CHOICES}) == len(CHOICES)
    preparer = Preparer()
    for requires in {str(row["requires"]): row["requires"] for row in ROWS}.values():
        assert preparer(build_config("hopper", "best", [requires])).chosen


@pytest.mark.slow  # it compiles a program for each
@pytest.mark.parametrize(
    "row", CHOICES, ids=lambda row: "-".join([row["study"], *map(str, row["requires"].values())])
)
def test_two_values_give_different_results(row):
    defaults = {"learner.name": "sac", "reward.name": "discriminator"}
    active = [item for item in row["requires"].items() if item not in defaults.items()]
    others = [value for value in row["values"] if value != row["default"]]
    value = SCALED_DOWN.get(row["study"], others[0])
    if row["study"] in ("C1", "C3", "C9", "C10", "C45", "C56"):  # a small run is as the first
        value = others[1]
    if row["study"] == "C56":
        active.append(("combined_updates", others[0]))
    plain, changed = outcome(*active), outcome(*active, (row["key"], value))
    assert np.isfinite(plain).all()
    assert plain.shape != changed.shape or np.abs(plain - changed).max() > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("active", "idle", "notice"),
    [
        ({}, {"learner.epochs": 2}, "belongs to ppo, and learner is sac"),
        ({}, {"reward.regularisers.mixup.alpha": 2}, "reward.regularisers does not list it"),
        ({"learner.name": "td3"}, {"reward.logit_shift": True}, "since learner is td3"),
        (
            {"learner.name": "ppo"},
            {"replay.policy_per_expert": 3, "reward.updates": 2, "combined_updates": 1},
            "since learner is ppo",
        ),
    ],
)
def test_an_inactive_choice_changes_nothing_and_gets_a_notice(active, idle, notice, caplog):
    check(apply(Config(), active | idle))
    assert [message.split()[0] for message in sorted(caplog.messages)] == sorted(idle)
    assert all(notice in message for message in caplog.messages)
    learner = active.get("learner.name", "sac")
    for row in ROWS:
        assert row["key"] not in idle or row["requires"].get("learner.name") != learner
    np.testing.assert_array_equal(outcome(*active.items()), outcome(*(active | idle).items()))


@pytest.mark.parametrize(
    "changes",
    [
        {"combined_updates": 2},
        {"learner.cloning_weight": 1},
        {"pretrain.batch_size": 1},
        {"observations.spread_floor": 1, "observations.normalisation": "none"},
    ],
)
def test_other_idle_settings_get_a_notice(changes, caplog):
    check(apply(Config(), changes))
    assert [text.split(", since")[0] for text in caplog.messages] == [
        f"{next(iter(changes))} has no effect"
    ]


def test_the_table_for_people_shows_every_key_whole(capsys):
    assert main(["choices"]) == 0
    assert {row["key"] for row in ROWS} <= set(capsys.readouterr().out.split())
