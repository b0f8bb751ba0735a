"""How sure a figure is, from the few runs that each task has."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats

from ail.analysis.cells import INTERVAL, RANGE

_RESAMPLES, _TRIMMED, _TAIL = 2000, 0.25, 0.025


def of_share(share: Any, sizes: Sequence[int]) -> dict[str, Any]:
    """Return the `low` and `high` ends around a mean of shares, of so many runs on each task.

    They are Clopper and Pearson's, for the number of trials that would give the mean its largest
    possible variance. Resampling would give no width at all wherever the runs agree.
    """
    trials = len(sizes) ** 2 / sum(1 / size for size in sizes)
    hits, misses = share * trials, (1 - share) * trials
    low = np.where(hits > 0, stats.beta.ppf(_TAIL, hits, misses + 1), 0)
    high = np.where(misses > 0, stats.beta.isf(_TAIL, hits + 1, misses), 1)
    return {"low": low[()], "high": high[()], "interval": INTERVAL}


def interquartile_mean(scores: Any, axis: int = -1) -> Any:
    """Return the mean of the middle half."""
    return stats.trim_mean(np.asarray(scores), _TRIMMED, axis=axis)


def is_enough(fewest: int, runs: int) -> bool:
    """Whether so many runs, with the `fewest` on one task, can bear an interval."""
    return fewest >= 5 or (fewest >= 3 and runs >= 8)


def of_difference(first: Any, second: Any) -> tuple[float, float]:
    """Return the ends around one `iqm` less another, from their own (Zou and Donner, 2008)."""
    difference = first["iqm"] - second["iqm"]
    below = np.hypot(first["iqm"] - first["low"], second["high"] - second["iqm"])
    above = np.hypot(first["high"] - first["iqm"], second["iqm"] - second["low"])
    return difference - below, difference + above


def of_interquartile_mean(strata: Sequence[np.ndarray], seed: int) -> dict[str, Any]:
    """Return the `iqm` of each task's scores, its `low` and `high`, and what `interval` that is.

    Each end is the further of two. Resampling allows for runs that fail outright, and Student's t
    for a spread that rests on the few runs of one task.
    """
    strata = [np.sort(stratum) for stratum in strata]  # so that the rows' order changes nothing
    scores, fewest = np.concatenate(strata), min(map(len, strata))
    iqm = interquartile_mean(scores)
    if fewest < 2:
        return {"iqm": iqm, "low": np.nan, "high": np.nan, "interval": None}
    draws = _resampled(strata, seed)
    if not is_enough(fewest, len(scores)) or draws.min() == draws.max():
        return {"iqm": iqm, "low": draws.min(), "high": draws.max(), "interval": RANGE}
    # A plain percentile interval is too narrow, so its tails are moved out (Hesterberg, 2015).
    degrees = len(scores) - len(strata)
    tail = stats.norm.cdf(np.sqrt(len(scores) / degrees) * stats.t.ppf(_TAIL, degrees))
    (low, high), margin = np.quantile(draws, [tail, 1 - tail]), _margin(strata)
    low, high = np.clip([min(low, iqm - margin), max(high, iqm + margin)], min(scores), max(scores))
    return {"iqm": iqm, "low": low, "high": high, "interval": INTERVAL}


def _resampled(strata: Sequence[np.ndarray], seed: int) -> np.ndarray:
    """Return interquartile means of runs that are drawn anew within each task."""
    generator, draws = np.random.default_rng(seed), []
    batch = max(1, min(_RESAMPLES, 2_000_000 // sum(map(len, strata))))  # bounds the memory
    for _ in range(0, _RESAMPLES, batch):
        drawn = [generator.choice(stratum, (batch, len(stratum))) for stratum in strata]
        draws.append(interquartile_mean(np.concatenate(drawn, -1)))
    return np.concatenate(draws)


def _margin(strata: Sequence[np.ndarray]) -> float:
    """Return half of Student's interval, by winsorised variances and Welch's degrees of freedom."""
    scores, sizes = np.sort(np.concatenate(strata)), np.array([len(part) for part in strata])
    cut = int(_TRIMMED * len(scores))
    kept = scores[cut : len(scores) - cut]
    variances = sizes * [np.clip(part, kept[0], kept[-1]).var(ddof=1) for part in strata]
    if not (total := variances.sum()):
        return 0
    degrees = 1 / ((variances / total) ** 2 / (sizes - 1)).sum()
    return stats.t.isf(_TAIL, degrees) * np.sqrt(total) / len(kept)
