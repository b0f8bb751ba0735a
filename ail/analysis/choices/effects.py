"""Which choices matter, and which pairs of them, by analysis of variance.

The unit is a configuration, with its mean score over tasks and seeds, since its runs share the
luck of all its other choices. A full grid leaves no choice to luck, so there each seed is a unit.
Holm's rule holds the chance of any false finding in a table to 5%.
"""

import itertools
import math
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy import stats

from ail.analysis.choices.sample import Results, Sample

K = TypeVar("K", bound=Hashable)

LEVEL = 0.05
_MOST_REFITS = 12  # the effects left after so many are too small to hide one another
_LEAST_SPARE = 3  # degrees of freedom left to estimate the noise from


class _Effect(NamedTuple):
    p: float
    squares: float
    """What it explains of the sum of squares, less what noise alone would."""
    fitted: np.ndarray
    degrees: int


def importance(results: Results, metric: str = "average_score") -> pd.DataFrame:
    """Rank the choices by the `share` of the variance in score that each explains.

    `matters` is true where that is beyond chance. `best` and `worst` are the values with the
    highest and the lowest mean score, and `gap` is the difference.
    """
    sample = Sample.of(results, metric)
    score, codes = units(sample)
    effects, clear, _ = _select(score, codes, _main_effect, 0)
    rows = []
    for name, effect in effects.items():
        labels, used = sample.choices[name].cat.categories, codes[name] >= 0
        means = pd.Series(effect.fitted[used]).groupby(labels[codes[name][used]]).mean()
        extremes = {"best": means.idxmax(), "worst": means.idxmin(), "gap": np.ptp(means)}
        active = sample.configurations[sample.choices[name].notna()]
        counts = {"configurations": len(np.unique(active)), "runs": len(active)}
        rows.append(
            {"choice": name, **_verdict(effect, score, name in clear), **extremes, **counts}
        )
    columns = ["choice", "share", "p", "matters", "best", "worst", "gap", "configurations", "runs"]
    return _ranked(rows, columns)


def interactions(results: Results, metric: str = "average_score") -> pd.DataFrame:
    """Rank pairs of choices by the `share` of variance that they explain only together."""
    score, codes = units(Sample.of(results, metric))
    effects, clear, left = _select(score, codes, _main_effect, 0)
    pairs = {(a, b): (codes[a], codes[b]) for a, b in itertools.combinations(effects, 2)}
    spent = sum(effects[name].degrees for name in clear)
    joint, found, _ = _select(left, pairs, _interaction, spent)
    rows = [
        {"first": pair[0], "second": pair[1], **_verdict(effect, score, pair in found)}
        for pair, effect in joint.items()
    ]
    return _ranked(rows, ["first", "second", "share", "p", "matters"])


def units(sample: Sample) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return each unit's score above its tasks' means, and its value of each choice."""
    runs, numbers = sample.runs, sample.configurations
    if numbers.max() + 1 == math.prod(map(int, sample.choices.nunique())):
        numbers = runs.groupby([numbers, "seed"]).ngroup().to_numpy()
    by_task = runs["score"].groupby([numbers, runs["env"]]).mean().unstack()
    firsts = np.unique(numbers, return_index=True)[1]
    codes = {str(n): values.cat.codes.to_numpy(int)[firsts] for n, values in sample.choices.items()}
    return (by_task - by_task.mean()).mean(axis=1).to_numpy(), codes


def _select(
    score: np.ndarray,
    candidates: Mapping[K, object],
    test: Callable[..., _Effect | None],
    spent: int,
) -> tuple[dict[K, _Effect], list[K], np.ndarray]:
    """Take out the clearest effect while one is beyond chance, so that it hides no smaller one.

    Return every effect that could be tested, those taken out, and the score without them.
    """
    effects: dict[K, _Effect] = {}
    clear: list[K] = []
    floor = 1e-12 * np.var(score)  # below this, what is left is rounding
    while np.var(score) > floor:
        tests = (
            (key, test(score, codes, spent))
            for key, codes in candidates.items()
            if key not in clear
        )
        effects |= (tested := {key: effect for key, effect in tests if effect})
        best = min(tested, key=lambda key: (tested[key].p, -tested[key].squares), default=None)
        if best is None or tested[best].p > LEVEL / len(tested):
            break
        if len(clear) == _MOST_REFITS:
            clear += [key for key, effect in tested.items() if effect.p <= LEVEL / len(tested)]
            break
        clear.append(best)
        score, spent = score - tested[best].fitted, spent + tested[best].degrees
    return effects, clear, score


def _main_effect(score: np.ndarray, codes: np.ndarray, spent: int) -> _Effect | None:
    used = codes >= 0
    counts = np.bincount(codes[used])
    if (counts > 1).sum() < 2:  # as in an ablation, where each change is made once
        return None
    means = np.bincount(codes[used], score[used]) / np.maximum(counts, 1)
    fitted = np.where(used, means[codes] - score[used].mean(), 0)
    noise = score[used] - means[codes[used]]
    cells = int(np.count_nonzero(counts))
    return _f_test(fitted, cells - 1, noise, cells + spent * used.mean())


def _interaction(score: np.ndarray, pair: tuple[np.ndarray, ...], spent: int) -> _Effect | None:
    first, second = pair
    used, width = (first >= 0) & (second >= 0), second.max() + 1
    cell = (first * width + second)[used]
    counts = np.bincount(cell)
    if not len(seen := np.flatnonzero(counts)):
        return None
    means = np.bincount(cell, score[used]) / np.maximum(counts, 1)
    # What the cells' means hold beyond the best sum of a term for each of the two choices.
    terms = np.hstack([np.eye(first.max() + 1)[seen // width], np.eye(width)[seen % width]])
    weight = np.sqrt(counts[seen])
    solution, _, rank, _ = np.linalg.lstsq(terms * weight[:, None], means[seen] * weight)
    beyond, fitted = means.copy(), np.zeros_like(score)
    beyond[seen] -= terms @ solution
    fitted[used] = beyond[cell]
    noise = score[used] - means[cell]
    return _f_test(fitted, len(seen) - int(rank), noise, len(seen) + spent * used.mean())


def _f_test(fitted: np.ndarray, degrees: int, noise: np.ndarray, spent: float) -> _Effect | None:
    spare, squares = len(noise) - spent, fitted @ fitted
    if degrees < 1 or spare < _LEAST_SPARE:
        return None
    variance = max(noise @ noise / spare, 1e-24)
    p = stats.f.sf(squares / degrees / variance, degrees, spare)
    return _Effect(float(p), max(0, squares - degrees * variance), fitted, degrees)


def _verdict(effect: _Effect, score: np.ndarray, clear: bool) -> dict[str, float]:
    return {"share": effect.squares / (len(score) * np.var(score)), "p": effect.p, "matters": clear}


def _ranked(rows: list[dict[str, object]], columns: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=columns).astype({"matters": bool})
    return table.sort_values(["matters", "share"], ascending=False, ignore_index=True)
