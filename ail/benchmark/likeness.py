"""How like the demonstrations a policy's episodes are. It needs no reward and no actions."""

from collections.abc import Sequence

import numpy as np

from ail.data.units import spread_of

ENOUGH = 0.65
"""Below this, a run may have failed. docs/results.md shows how well that holds."""
_QUANTILES = (np.arange(50) + 0.5) / 50
_MOST_ROWS = 10_000


class Likeness:
    """Compares episodes, each an array of observations, with those that were demonstrated."""

    def __init__(self, shown: Sequence[np.ndarray], columns: int | None = None) -> None:
        self._columns, self._longest = columns, max(map(len, shown))
        self._length = np.mean([len(episode) for episode in shown])
        rows = self._rows(shown)
        self._quantiles, self._spread = np.quantile(rows, _QUANTILES, axis=0), spread_of(rows)
        self._changes = self._spread > 0

    def __call__(self, played: Sequence[np.ndarray]) -> float:
        """Return 1 if they are as long and spread over the same states, and less down to 0.

        It is the share of the demonstrations' length that they last, times one minus the mean
        distance of a column. That is the Wasserstein distance between the two sets of its values,
        in the demonstrations' standard deviations, and at most 1.
        """
        played = [episode[: self._longest] for episode in played]
        lasts = min(1, np.mean([len(episode) for episode in played]) / self._length)
        gaps = np.abs(np.quantile(self._rows(played), _QUANTILES, axis=0) - self._quantiles).mean(0)
        distances = np.fmin(1, gaps[self._changes] / self._spread[self._changes])
        return round(float(lasts * (1 - distances.sum() / max(1, len(distances)))), 4)

    def _rows(self, episodes: Sequence[np.ndarray]) -> np.ndarray:
        stride = -(-sum(map(len, episodes)) // _MOST_ROWS)
        # A different start in each episode keeps the stride from falling in step with a gait.
        parts = [
            episode[number % stride :: stride, : self._columns]
            for number, episode in enumerate(episodes)
        ]
        return np.concatenate(parts, dtype=np.float64)
