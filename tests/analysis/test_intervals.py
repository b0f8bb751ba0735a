"""How often each 95% interval holds the truth, by simulation."""

import numpy as np
import pytest
from scipy import stats

from ail import analysis
from ail.analysis import intervals
from tests.analysis.made_up import table

SIZES = pytest.mark.parametrize(("seeds", "tasks"), [(3, 3), (3, 5), (5, 1), (5, 5)])
SCORES = {
    "skewed": lambda random, task, count: random.beta(2 + task, 2, count),
    "tasks far apart": lambda random, task, count: random.normal(0.2 * task, 0.03, count),
    "one task spreads": lambda random, task, count: random.normal(
        [0.5, 0, 1, 0.1, 0.9][task], 0.01 if task else 0.2, count
    ),
    "one run in five fails": lambda random, task, count: random.normal(
        np.where(random.random(count) < 0.2, 0.1, 0.95), 0.04
    ),
}


def coverage(rows, truth):
    return np.mean([row["low"] <= truth <= row["high"] for row in rows])


@SIZES
@pytest.mark.parametrize("kind", SCORES)
def test_the_interquartile_mean(kind, seeds, tasks, monkeypatch):
    monkeypatch.setattr(intervals, "_RESAMPLES", 300)
    random = np.random.default_rng(0)

    def draw(count):
        return [SCORES[kind](random, task, count) for task in range(tasks)]

    truth = stats.trim_mean(np.concatenate(draw(100_000)), 0.25)
    found = [intervals.of_interquartile_mean(draw(seeds), 0) for _ in range(300)]
    assert 0.9 <= coverage(found, truth) <= 0.99


@pytest.mark.parametrize(("seeds", "tasks"), [(3, 1), (3, 5), (5, 1), (5, 5)])
@pytest.mark.parametrize("truth", [0.01, 0.5, 0.8, 0.97])
def test_the_probability_of_improvement_and_a_profile(truth, seeds, tasks):
    """In the worst case each run of a method either beats all of its rival's, or none."""
    random = np.random.default_rng(0)
    wins = random.random((60, tasks, seeds)) < truth
    rows = [
        {"method": f"m{number}", "env": f"t{task}", "seed": seed, "final_score": 0.1 + 0.8 * won}
        for (number, task, seed), won in np.ndenumerate(wins)
    ]
    rival = [row | {"method": "rival", "final_score": 0.5} for row in rows[: tasks * seeds]]
    chances = analysis.improvement(table(rows + rival), by="method", method="rival")
    assert coverage(chances.to_dict("records"), 1 - truth) >= 0.9
    profiles = analysis.performance_profiles(table(rows), by="method")
    assert coverage(profiles[profiles["threshold"] == 0.5].to_dict("records"), truth) >= 0.9


@pytest.mark.parametrize("sizes", [[3], [5], [3] * 5, [5] * 5])
def test_a_share_is_covered_95_times_in_100_whatever_it_is(sizes):
    hits, truths = np.arange(sum(sizes) + 1), np.linspace(0, 1, 201)[:, None]
    ends = intervals.of_share(hits / sum(sizes), sizes)
    holds = (ends["low"] <= truths) & (truths <= ends["high"])
    assert 0.95 <= (stats.binom.pmf(hits, sum(sizes), truths) * holds).sum(1).min() < 0.98


def test_runs_that_agree_give_no_interval_of_zero_width():
    results = table(
        {"method": method, "env": task, "seed": seed, "final_score": score}
        for method, score in (("good", 1.0), ("bad", 0.0))
        for task in "abcde"
        for seed in range(3)
    )
    (row,) = analysis.improvement(results, method="good").to_dict("records")
    assert [row["probability"], row["low"], row["high"]] == pytest.approx([1, 0.025 ** (1 / 15), 1])
    assert set(analysis.interquartile_means(results)["interval"]) == {"range"}
