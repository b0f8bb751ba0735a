"""Choose the trials to check before a launch, since checking all of a large sweep takes minutes."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ail.runs.sweep import Trial

_FEW = 1000  # pairs of a trial and a task
_MOST_VALUES = 12


def covering(trials: Sequence[Trial], tasks: Sequence[str]) -> list[tuple[int, str]]:
    """Return places in `trials`, each with a task: all of them, unless there are many.

    Of many, they hold every value on every task, and every two values that a trial combines.
    """
    everywhere, once = set(range(len(trials))), set[int]()
    if len(trials) * len(tasks) > _FEW:
        # To pandas, a value of None would be the same as a key that is not drawn.
        rows = ({k: "none" if v is None else v for k, v in t.drawn.items()} for t in trials)
        table = pd.DataFrame(rows).assign(method=[trial.method for trial in trials])
        columns = [_codes(table[key]) for key in table]
        everywhere = {place for column in columns for place in _firsts(column)}
        pairs = (a * (b.max() + 1) + b for a, b in itertools.combinations(columns, 2))
        once = {place for pair in pairs for place in _firsts(pair)}
    return [
        (place, task)
        for place in sorted(everywhere | once)
        for task in (tasks if place in everywhere else [tasks[place % len(tasks)]])
    ]


def _codes(values: pd.Series) -> np.ndarray:
    """Number a key's values. Of many numbers, all but the lowest and the highest are alike."""
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > _MOST_VALUES:
        return np.select([values == values.min(), values == values.max(), values.isna()], [1, 2, 3])
    return pd.factorize(values)[0] + 1


def _firsts(codes: np.ndarray) -> list[int]:
    first = np.full(codes.max() + 1, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return first[first < len(codes)].tolist()
