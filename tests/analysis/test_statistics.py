import numpy as np
import pandas as pd
import pytest

import ail
from ail import analysis
from ail.analysis.choices import Sample
from tests.analysis.made_up import sweep, table


def two_methods(first, second):
    """Return a table of two arrays shaped [seed, task]."""
    return table(
        {"method": name, "env": f"task{task}", "seed": seed, "final_score": score}
        for name, array in (("x", first), ("y", second))
        for (seed, task), score in np.ndenumerate(array)
    )


def test_a_planted_effect_and_a_planted_interaction_are_found_and_nothing_else():
    results = sweep(600)
    ranking, pairs = analysis.importance(results), analysis.interactions(results)
    assert len(ranking) == 9
    (found,) = ranking[ranking["matters"]].itertuples()
    assert (found.choice, found.best) == ("reward.function", "airl")
    assert found.gap == pytest.approx(0.2, abs=0.04)
    assert pairs[pairs["matters"]][["first", "second"]].to_numpy().tolist() == [
        ["reward.shaping", "observations.absorbing"]
    ]


@pytest.mark.slow
def test_where_nothing_matters_about_one_sweep_in_twenty_finds_something():
    sweeps = [Sample.of(sweep(100, seed, 0), "final_score") for seed in range(100)]
    assert 1 <= sum(analysis.importance(sample)["matters"].any() for sample in sweeps) <= 10
    assert sum(analysis.interactions(sample)["matters"].any() for sample in sweeps) <= 12


def test_in_a_full_grid_the_seeds_are_the_evidence():
    def grid(seeds):
        noise = np.random.default_rng(1)
        return table(
            {"a.b": b, "a.c": c, "seed": seed, "final_score": 0.1 * b + noise.normal(0, 0.05)}
            for b in (0, 1)
            for c in (0, 1)
            for seed in range(seeds)
        )

    assert analysis.importance(grid(1)).empty
    assert analysis.importance(grid(8))[["choice", "matters"]].to_numpy().tolist() == [
        ["a.b", True],
        ["a.c", False],
    ]


def test_a_choices_statistics_by_hand():
    results = sweep(2000)
    found = analysis.choice_table(results, "sub").set_index(["panel", "value"])
    assert set(found["quantile"]) == {0.95}
    levels, ratios = [], []
    for _, runs in results.dropna(subset="sub").groupby("env"):
        top = runs.nlargest(round(0.05 * len(runs)), "average_score")
        levels.append(np.quantile(runs[runs["sub"] == 1]["average_score"], 0.95))
        ratios.append((top["sub"] == 1).mean() / (runs["sub"] == 1).mean())
    row = found.loc["all tasks", "1"]
    assert row["level"] == pytest.approx(np.mean(levels))
    assert row["ratio"] == pytest.approx(np.mean(ratios), rel=0.03)
    assert row["runs"] == (results["sub"] == 1).sum()


def test_an_error_bar_is_about_the_spread_between_sweeps():
    tables = [analysis.choice_table(sweep(400, seed), "reward.shaping") for seed in range(25)]
    firsts = pd.DataFrame([rows.iloc[0] for rows in tables])
    for name in ("level", "ratio"):
        assert firsts[f"{name}_error"].mean() == pytest.approx(firsts[name].std(), rel=0.4)
    pd.testing.assert_frame_equal(tables[0], analysis.choice_table(sweep(400), "reward.shaping"))


@pytest.mark.parametrize(("count", "quantile"), [(40, 0.95), (39, 0.9), (19, 0.75), (7, 0.5)])
def test_few_runs_get_a_statistic_that_they_can_bear_and_ties_favour_no_value(count, quantile):
    results = table(
        {
            "final_score": [0.0] * (50 + count),
            "a.b": [1] * 50 + [2] * count,
            "a.c": range(50 + count),
        }
    )
    found = analysis.choice_table(results, "a.b")
    assert set(found["quantile"]) == {quantile}
    assert found["ratio"].tolist() == pytest.approx([1, 1])


def test_the_quantile_table_leaves_out_what_the_runs_cannot_bear():
    row = analysis.quantile_table(table({"final_score": np.arange(41.0)})).iloc[0]
    assert row[["runs", "90%", "95%", "max"]].tolist() == [41, 36, 38, 40]
    assert np.isnan(row["99%"])


def test_a_pair_shows_its_interaction():
    pair = ["reward.shaping", "observations.absorbing"]
    found = analysis.pair_table(sweep(2000), pair)
    assert found["runs"].sum() == 4000
    assert (found["level"] - found["level"].mean()).tolist() == pytest.approx(
        [0.075, -0.075, -0.075, 0.075], abs=0.04
    )


def test_a_rate_that_learners_draw_from_different_grids_is_a_choice_for_each():
    rates = {"learner.name": ["sac", "ppo"] * 4, "learner.rate": [3, 1, 3, 1, 4, 3, 4, 3]}
    choices = Sample.of(table({"final_score": np.arange(8.0), **rates}), "final_score").choices
    assert list(choices) == ["learner.name", "learner.rate (ppo)", "learner.rate (sac)"]


def test_a_diverged_run_scores_0_and_an_unfinished_one_is_left_out():
    rows = {
        "env": ["a", "a", "a", "a", "b", "b"],
        "status": ["finished", "diverged", "unfinished", "failed", "finished", "diverged"],
        "final_score": [-0.2, None, None, None, 0.5, None],
    }
    assert analysis.scored(table(rows))["score"].tolist() == [-0.2, 0, 0.5, 0]
    with pytest.raises(ail.InputError, match="no run has ended"):
        analysis.scored(table(rows)[2:4])


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ({"demos_sha256": ["a", "b"]}, "different demonstrations are pooled on hopper"),
        ({"protocol": ["study-1", "none"]}, "different protocols"),
        ({"config.steps": [1, 2]}, "different lengths"),
        ({"method": ["a", "b"], "used_task_reward": [False, True]}, "b had the task's reward"),
        ({"method": ["a", "b"], "reward.name": ["task", "constant"]}, "a had the task's reward"),
        ({"seed": [1, 1]}, "repeat another's settings and seed"),
        ({"demos_sha256": ["a", "b"], "env": ["ant", "hopper"]}, None),
    ],
)
def test_runs_that_do_not_compare_are_pooled_only_with_a_warning(column, message, caplog):
    analysis.scored(table({"final_score": [0.0, 1.0], **column}))
    assert message in caplog.text if message else not caplog.text


def test_the_statistics_agree_with_rliable():
    """The figures are rliable 1.2.0's on the same scores. Its intervals are narrower."""
    noise = np.random.default_rng(0).uniform(0, 1, (2, 10, 3))
    results = two_methods(np.round(noise[0] + 0.15, 1), np.round(noise[1], 1))
    means = analysis.interquartile_means(results).set_index(["panel", "method"]).loc["all tasks"]
    assert means["iqm"].tolist() == pytest.approx([0.73125, 0.45625])
    assert means.loc["x", ["low", "high"]].tolist() == pytest.approx([0.55, 0.86875], abs=0.05)
    wins = analysis.improvement(results).iloc[0]
    assert wins["probability"] == pytest.approx(0.6966666666666667)
    assert wins["low"] < 0.565 < 0.818 < wins["high"]
    shares = analysis.performance_profiles(results)["share"][[10, 25, 40]]
    assert shares.tolist() == pytest.approx([5 / 6, 2 / 3, 1 / 3])


def test_an_interval_follows_its_seed_and_one_run_gives_none():
    results = two_methods(np.random.default_rng(0).random((9, 2)), np.ones((1, 2)))
    first, shuffled, other = (
        analysis.interquartile_means(rows, seed=seed).set_index(["method", "panel"]).sort_index()
        for rows, seed in ((results, 0), (results[::-1], 0), (results, 1))
    )
    pd.testing.assert_frame_equal(first, shuffled)
    assert (first.loc["x", "low"] != other.loc["x", "low"]).any()
    assert first.loc["y", "low"].isna().all()


def test_an_ablation_is_labelled_by_its_one_change():
    settings = {"a.b": [1, 2, 3, 1], "a.c": ["p", "p", "p", "q"]}
    results = table({"final_score": np.arange(4.0), "method": "m", **settings})
    assert analysis.interquartile_means(results)["method"].tolist() == [
        "m",
        "m a.b=2",
        "m a.b=3",
        "m a.c=q",
    ]
    assert analysis.importance(results).empty
