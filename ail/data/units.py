"""Measure each column in its own terms, so that its units and its zero change nothing learnt.

All of this is in float64 on the host, since float32 cannot hold a column that is far from zero.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ail.data.action_range import range_of
from ail.data.episode import Episode
from ail.errors import InputError

Selection = Sequence[tuple[Episode, range]]

_FAR = 1000  # spreads from zero, beyond which float32 would blur a column
_SLOWEST = 1.5  # the weight of the slowest columns
_MOST_FLOOR = 5  # of the demonstrations' spread, since random actions can make a task blow up
_MARGIN = 1.1  # so that tanh can reach every demonstrated action
_NOISE = 1e-12


class Origin(NamedTuple):
    """What is taken from raw values before they become float32: zero, but for far columns."""

    observation: Any = 0.0
    action: Any = 0.0


def origin_of(rows: np.ndarray) -> np.ndarray:
    """Return the mean of each column that is far from zero, and 0 for the others."""
    mean = rows.mean(0, dtype=float)
    return np.where(np.abs(mean) > _FAR * rows.std(0, dtype=float), mean, 0)


def narrowed(rows: np.ndarray) -> np.ndarray:
    """Return rows in float32, unless that would blur a column."""
    return rows if (origin_of(rows) * spread_of(rows)).any() else rows.astype(np.float32)


def spread_of(rows: np.ndarray) -> np.ndarray:
    """Return each column's standard deviation, or 0 where it changes only by rounding."""
    rows = rows.astype(float)
    single = (rows == rows.astype(np.float32)).all(0)
    rounding = np.abs(rows).max(0) * np.where(single, 2.0**-23, 2.0**-52)
    return np.where(np.ptp(rows, axis=0) > 2 * rounding + _NOISE, rows.std(0), 0)


def observed(chosen: Selection) -> np.ndarray:
    """Return the observation of each selected transition."""
    return np.concatenate([episode.observations[times] for episode, times in chosen], dtype=float)


def measure_play(played: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's spread in episodes of random play, and the floor that it gets.

    A slow column that the expert holds nearly still, such as a height, would give the agent away
    for many steps, whatever it did next. So the floor is the column's spread under random actions,
    weighted by how slowly it changes beside the other columns.
    """
    spread = spread_of(np.concatenate(played))
    if not (varies := spread > 0).any():
        return spread, spread
    steps = np.concatenate([np.diff(rows, axis=0) for rows in played])
    pace = steps.std(0) / np.where(varies, spread, 1)
    return spread, _SLOWEST * spread / (1 + (pace / (np.median(pace[varies]) or 1)) ** 4)


def widened_spread(shown: np.ndarray, played: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Return the demonstrations' spread with its floor, or where they have none, random play's."""
    own = spread_of(shown)
    return np.where(own > 0, own + np.minimum(floor, _MOST_FLOOR * own), played)


def in_order(chosen: Selection) -> list[tuple[Episode, range]]:
    """Sort a selection by something that has no units, as the hashes that chose it have."""
    shown = observed(chosen)
    mean, spread = shown.mean(0), spread_of(shown)
    scale = np.where(spread > 0, spread, np.inf)
    return sorted(chosen, key=lambda part: np.abs((observed([part]) - mean) / scale).mean())


def action_bounds(env: Any, chosen: Selection) -> np.ndarray:
    """Return the lowest and the highest actions. A missing bound is a little past those shown."""
    bounds = np.array(range_of(env.action_space)[:2], float)
    if np.isfinite(bounds).all():
        return bounds
    if not chosen or any(episode.actions is None for episode, _ in chosen):
        raise InputError(f"the actions of {env.name} have no bounds. Set action_limit.")
    taken = np.concatenate([np.asarray(e.actions)[times] for e, times in chosen], dtype=float)
    taken = np.clip(taken, *bounds)
    middle, reach = (taken.max(0) + taken.min(0)) / 2, _MARGIN * np.ptp(taken, axis=0) / 2
    return np.where(np.isfinite(bounds), bounds, [middle - reach, middle + reach])
