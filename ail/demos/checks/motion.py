"""How far the steps of some demonstrations go, against which a jump stands out."""

from collections.abc import Sequence

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks.probe import Probe

_SAMPLE_VALUES = 500_000
_TELLING_COLUMNS = 6  # no step lands by chance in so many narrow ranges at once


class Motion:
    """How far steps usually go, in the columns that most steps move. A goal is not one of those."""

    def __init__(self, episodes: Sequence[Episode], probe: Probe | None) -> None:
        self.rows, self._moves = sample_rows(episodes)
        usual = usual_move(self._moves)
        self.usual = np.maximum(usual, usual_move(probe.moves)) if probe else usual
        self.moving = self.usual > 0
        self.spans = np.ptp(self.rows, axis=0)
        self.start = probe.start_box(1, 0.1 * self.usual) if probe else None
        """Generous bounds on the observations that a reset gives."""
        self.telling = False
        """Whether those are so narrow that landing inside them means a reset."""
        if self.start:
            bulk = np.subtract(*np.quantile(self.rows, [0.95, 0.05], axis=0))
            narrow = self.start.high - self.start.low < bulk
            self.telling = (narrow & self.moving).sum() >= _TELLING_COLUMNS

    def is_shuffled(self, probe: Probe) -> bool:
        """Whether a row is as far from the next as from any other, which no step would take it."""
        apart = np.abs(self.rows - np.random.default_rng(0).permutation(self.rows)).mean(axis=0)
        if len(self.rows) < 50 or (self._moves.mean(axis=0) < 0.5 * apart).any():
            return False
        return bool(((self._moves > 1.5 * probe.moves.max(axis=0)).mean(axis=0) > 0.1).any())

    def size(self, moves: np.ndarray) -> np.ndarray:
        """Return each step's largest move, in units of the usual."""
        return np.max(moves[:, self.moving] / self.usual[self.moving], axis=1, initial=0)

    def resets(self, steps: Sequence[np.ndarray]) -> float:
        """Return over 1 if pairs of observations are mostly resets, and the more the clearer."""
        before, after = np.array(steps, float).reshape(len(steps), 2, -1).swapaxes(0, 1)
        if self.start and self.start.holds(after).mean() <= 0.5:
            return 0
        if self.start and self.telling:
            return 2 * float((~self.start.holds(before)).mean())
        large = 1.5 * np.quantile(self.size(self._moves), 0.9)
        return float(np.median(self.size(np.abs(after - before))) / large) if large else 0


def sample_rows(episodes: Sequence[Episode]) -> tuple[np.ndarray, np.ndarray]:
    """Return evenly spread observations, flat, and how far each column then moved."""
    values = sum(episode.observations.size for episode in episodes)
    stride = 1 + values // _SAMPLE_VALUES
    before, after, offset = [], [], 0
    for episode in episodes:
        before.append(episode.observations[offset:-1:stride])
        after.append(episode.observations[offset + 1 :: stride])
        offset = (offset - len(episode)) % stride
    rows, successors = (np.concatenate(parts, dtype=float) for parts in (before, after))
    return rows.reshape(len(rows), -1), np.abs(successors - rows).reshape(len(rows), -1)


def usual_move(moves: np.ndarray) -> np.ndarray:
    """Return a move of each column that most steps stay under, whatever a few jumps do."""
    return np.asarray(np.quantile(moves, 0.8, axis=0))
