"""What each value of a choice adds to the score, with the other choices allowed for."""

import numpy as np
import pandas as pd
from scipy import linalg, stats

from ail.analysis import scores
from ail.analysis.choices.effects import LEVEL, units
from ail.analysis.choices.sample import Sample

_COLUMNS = ["task", "choice", "value", "configurations", "effect", "low", "high", "clear"]


def value_effects(results: pd.DataFrame, metric: str = "average_score") -> pd.DataFrame:
    """Return a row for each task and value of a choice, from one regression on all the choices.

    `effect` is what the value adds to the score, beside the mean of that choice's values. `low`
    and `high` are its 95% interval. All three are missing where the runs cannot tell the value
    from other choices. `clear` is true where the effect is beyond chance, under Holm's rule for
    all the values on that task.
    """
    tasks = scores.scored(results, metric).groupby("env")
    tables = [_of_one_task(Sample.of(runs, metric)).assign(task=task) for task, runs in tasks]
    return pd.concat(tables, ignore_index=True)[_COLUMNS]


def _of_one_task(sample: Sample) -> pd.DataFrame:
    score, codes = units(sample)
    terms, bases, rows = [np.ones((len(score), 1))], [np.zeros((0, 1))], []
    for choice, code in codes.items():
        values = sample.choices[choice].cat.categories
        has = code[:, None] == np.arange(len(values))
        # A choice's effects sum to zero, so the last value's is minus the others'.
        bases.append(np.vstack([np.eye(len(values) - 1), -np.ones(len(values) - 1)]))
        terms.append(has @ bases[-1])
        rows += [(choice, *pair) for pair in zip(values, has.sum(0), strict=True)]
    table = pd.DataFrame(rows, columns=["choice", "value", "configurations"])
    effect, error = _fitted(np.hstack(terms), score, linalg.block_diag(*bases))
    # The rarest value may hold nearly all of the noise, and then has these degrees of freedom.
    degrees = table.groupby("choice")["configurations"].transform("min").to_numpy(float) - 1
    reach = stats.t.isf(LEVEL / 2, degrees) * error
    p = 2 * stats.t.sf(np.abs(effect) / np.maximum(error, 1e-9), degrees)
    return table.assign(effect=effect, low=effect - reach, high=effect + reach, clear=_holm(p))


def _holm(p: np.ndarray) -> pd.Series:
    ordered = pd.Series(p).sort_values()
    return (ordered * (ordered.count() - np.arange(len(p))) <= LEVEL).cummin()


def _fitted(terms: np.ndarray, score: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return some sums of the least-squares coefficients, and their standard errors.

    Scores spread more under some values than under others, so each row has a variance of its own
    (HC2 of MacKinnon and White, 1985).
    """
    inverse = np.linalg.pinv(terms)
    weights, leverage = sums @ inverse, np.einsum("ij,ji->i", terms, inverse)
    residual = score - terms @ (inverse @ score)
    is_alone = leverage > 1 - 1e-8  # such a row is fitted exactly, and shows no noise
    error = np.sqrt(weights**2 @ (residual**2 / np.where(is_alone, np.inf, 1 - leverage)))
    error[(np.abs(weights[:, is_alone]) > 1e-8).any(axis=1)] = np.nan
    is_known = np.isclose(weights @ terms, sums).all(axis=1)
    return np.where(is_known, weights @ score, np.nan), error
