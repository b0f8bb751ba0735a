"""The scored runs of a sweep, with each run's value of each choice."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from ail.analysis import labels, scores
from ail.benchmark.protocols import value_text
from ail.errors import unknown

_MOST_VALUES, _BINS = 10, 4


class Sample(NamedTuple):
    """Scored runs with their choices, worked out once for many statistics."""

    runs: pd.DataFrame
    choices: pd.DataFrame
    """A column of ordered labels for each choice, missing where it was not in use."""
    configurations: np.ndarray
    metric: str

    @staticmethod
    def of(results: "pd.DataFrame | Sample", metric: str) -> "Sample":
        """Return the sample of a table from `load_results`."""
        if isinstance(results, Sample):
            return results
        runs = scores.scored(results, metric)
        return Sample(runs, _choices(runs), labels.configurations(runs), metric)

    def choice(self, name: str) -> pd.Series:
        """Return each run's value of a choice."""
        if name not in self.choices:
            raise unknown("choice among these runs", name, self.choices.columns)
        return self.choices[name]


Results: TypeAlias = pd.DataFrame | Sample


def _choices(runs: pd.DataFrame) -> pd.DataFrame:
    columns = {"method": runs["method"]} if runs["method"].nunique() > 1 else {}
    for name, values in labels.chosen(runs).items():
        parts = {str(name): values}
        # Where learners draw from different values, a value would stand in for its learner.
        if str(name).startswith("learner.") and name != "learner.name":
            by_learner = dict(list(values.dropna().groupby(runs["learner.name"])))
            if len(set(map(_reach, by_learner.values()))) > 1:
                parts = {f"{name} ({learner})": part for learner, part in by_learner.items()}
        columns |= {key: part for key, part in parts.items() if part.nunique() > 1}
    return pd.DataFrame({name: _labelled(part) for name, part in columns.items()}, runs.index)


def _reach(values: pd.Series) -> frozenset[Any] | None:
    return frozenset(values) if values.nunique() <= _MOST_VALUES else None


def _labelled(values: pd.Series) -> pd.Series:
    """Return values as ordered labels, with many distinct numbers put in bins."""
    distinct = sorted(values.dropna().unique(), key=lambda value: (isinstance(value, str), value))
    texts = {value: value_text(value) for value in distinct}
    numbers = [value for value in distinct if not isinstance(value, str)]
    if len(numbers) > _MOST_VALUES:
        for part in np.array_split(np.array(numbers), _BINS):
            texts |= dict.fromkeys(part, f"{part[0]:.3g} to {part[-1]:.3g}")
    kind = pd.CategoricalDtype(list(dict.fromkeys(texts.values())), ordered=True)
    return values.map(texts).astype(kind)
