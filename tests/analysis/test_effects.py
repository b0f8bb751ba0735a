import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ail import analysis
from tests.analysis.made_up import sweep, table, write_sweep


def test_a_planted_effect_is_measured_on_each_task():
    found = analysis.value_effects(sweep(600))
    function = found[found["choice"] == "reward.function"]
    assert list(function["task"]) == ["halfcheetah"] * 4 + ["hopper"] * 4
    assert list(function["value"]) == ["airl", "fairl", "gail", "log_d"] * 2
    assert list(function["effect"]) == pytest.approx([0.15, -0.05, -0.05, -0.05] * 2, abs=0.025)
    assert function["configurations"].sum() == 1200
    assert set(found[found["clear"]]["choice"]) == {"reward.function"}


def test_two_groups_have_welchs_error_and_the_smaller_ones_degrees_of_freedom():
    first, second = [0.1, 0.3, 0.2, 0.6], [0.5, 0.9, 0.8]
    results = table({"final_score": first + second, "a.b": [1] * 4 + [2] * 3})
    row = analysis.value_effects(results).iloc[0]
    error = np.hypot(stats.sem(first), stats.sem(second))
    expected = stats.t.interval(0.95, 2, np.mean(first) - np.mean(second), error)
    assert (2 * row["low"], 2 * row["high"]) == pytest.approx(expected)


def test_a_value_is_not_credited_with_the_one_that_it_mostly_came_with():
    useful = np.repeat([0, 1], 20)
    idle = np.where(np.arange(40) % 5, useful, 1 - useful)
    found = analysis.value_effects(table({"final_score": 0.4 * useful, "a.b": useful, "a.c": idle}))
    assert list(found["effect"]) == pytest.approx([-0.2, 0.2, 0, 0])


def test_what_the_runs_cannot_tell_apart_is_left_empty():
    score = np.random.default_rng(0).random(12)
    twins = {"a.b": [0, 1] * 6, "a.c": [0, 1] * 6, "a.d": [0] * 6 + [1] * 6}
    found = analysis.value_effects(table({"final_score": score, **twins}))
    assert list(found["effect"].isna()) == list(found["low"].isna()) == [True] * 4 + [False] * 2
    once = analysis.value_effects(table({"final_score": score, "a.b": [0] * 11 + [1]}))
    assert once["effect"].notna().all()
    assert once["low"].isna().all()


def test_an_interval_holds_where_a_rare_value_spreads_most():
    generator, values = np.random.default_rng(0), np.repeat([0, 1, 2], [8, 26, 26])
    results = pd.concat(
        table(
            {
                "env": f"task{number}",
                "a.b": values,
                "a.c": generator.integers(4, size=60),
                "final_score": generator.normal(0, np.where(values, 0.05, 0.3)),
            }
        )
        for number in range(150)
    )
    found = analysis.value_effects(results.reset_index(drop=True)).query("choice == 'a.b'")
    assert 0.92 <= ((found["low"] < 0) & (found["high"] > 0)).mean() <= 0.99
    assert found.groupby("task")["clear"].any().mean() <= 0.05


def test_small_effects_do_not_hide_one_another():
    generator = np.random.default_rng(0)
    choices = {f"a.{name}": generator.integers(2, size=40) for name in "bcdefghijk"}
    score = 0.1 * sum(choices.values()) + generator.normal(0, 0.01, 40)
    assert analysis.value_effects(table({"final_score": score, **choices}))["clear"].all()


def test_a_setting_that_follows_from_a_drawn_one_is_no_choice(tmp_path):
    text = "tasks: [hopper]\nseeds: [0, 1, 2]\nspace: {observations.normalisation: [none, fixed]}"
    write_sweep(tmp_path, text, lambda run: run.trial + 0.01 * run.seed)
    results = analysis.load_results(tmp_path / "sweep")
    assert results["observations.clip"].nunique() == 2
    assert list(analysis.importance(results)["choice"]) == ["observations.normalisation"]


@pytest.mark.parametrize("results", [sweep(80), table({"final_score": [0.1, 0.2]})])
def test_the_figure_has_a_point_for_each_effect(results):
    figure = analysis.plot_effects(results)
    figure.draw_without_rendering()
    points = [
        x for axes in figure.axes for dots in axes.collections[1:] for x, _ in dots.get_offsets()
    ]
    assert points == pytest.approx(list(analysis.value_effects(results)["effect"]))


def test_the_figure_leaves_out_a_point_that_would_pass_for_an_exact_one():
    score = np.random.default_rng(0).random(12)
    results = table({"final_score": score, "a.b": [0] * 11 + [1]})
    assert not len(analysis.plot_effects(results).axes[0].collections[1].get_offsets())


@pytest.mark.parametrize("count", [2, 4])
def test_the_names_of_a_choices_tasks_are_turned_or_apart_and_stay_in_the_figure(count):
    tasks = ("hopper", "halfcheetah", "pusht-people", "pusht-policy")[:count]
    figure = analysis.plot_choice(sweep(40, tasks=tasks), "reward.function")
    figure.draw_without_rendering()
    labels = figure.axes[1].get_xticklabels()
    boxes = [label.get_window_extent() for label in labels]
    assert labels[0].get_rotation() or not any(a.overlaps(b) for a, b in itertools.pairwise(boxes))
    assert min(box.y0 for box in boxes) >= 0
