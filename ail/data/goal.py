"""Where the demonstrations end, in the columns on which they agree."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ail.data.units import Selection, observed, spread_of

# Both are shares of a column's spread over the demonstrations.
_AGREED = 0.25
_FINEST = 0.07  # a script's ends agree more closely than any policy could
_SPARE_EPISODES = 3  # beyond those that a fit uses up


class Goal(NamedTuple):
    """An observation misses the goal by `observation @ relative - offset` in each column."""

    relative: Any
    offset: Any
    sharpness: Any
    """One over the usual miss of a demonstration's end, or 0 where the ends do not agree."""

    def features(self, observation: jax.Array) -> jax.Array:
        """Return the misses on a scale that is fine near the goal and logarithmic far from it."""
        miss = jnp.matmul(observation, self.relative, precision="highest") - self.offset
        return jnp.arcsinh(miss * self.sharpness)

    def reached_from(self, observation: np.ndarray) -> np.ndarray:
        """Return the observation with its misses taken away."""
        return observation - (observation @ self.relative - self.offset) * (self.sharpness > 0)


def goal_of(chosen: Selection, origin: Any = 0.0, columns: int | None = None) -> Goal:
    """Regress the last observations on the columns that are fixed within each episode.

    Such a column may say where that episode's goal is. Each miss is that of a fit to the other
    episodes, so that a fit by heart finds no agreement. A column that starts where it ends, such
    as a velocity, is no part of the goal. Only the first `columns` are looked at.
    """
    spread = spread_of(observed(chosen))
    spread[columns or len(spread) :] = 0
    rows = np.array([episode.observations[[0, -1]] for episode, _ in chosen], float) - origin
    starts, ends = rows[:, 0], rows[:, 1]
    moves = np.max([np.ptp(episode.observations, axis=0) for episode, _ in chosen], axis=0)
    fixed = (spread > 0) & (moves <= 1e-6 * spread)
    relative, mean, sharpness = np.eye(len(spread)), ends.mean(0), np.zeros(len(spread))
    if len(ends) > fixed.sum() + _SPARE_EPISODES:
        given = (ends - mean)[:, fixed] / spread[fixed]
        inverse = np.linalg.pinv(given, 1e-4)
        relative[fixed] -= inverse @ (ends - mean) / spread[fixed, None]
        leverage = 1 / len(ends) + (given * inverse.T).sum(1, keepdims=True)
        misses = (ends - mean) @ relative / np.maximum(1 - leverage, 1e-6)
        usual = np.maximum(np.sqrt((misses**2).mean(0)), _FINEST * spread)
        way = np.sqrt((((starts - mean) @ relative) ** 2).mean(0))
        agreed = (usual < _AGREED * spread) & (usual < _AGREED * way)
        sharpness[agreed] = 1 / usual[agreed]
    return Goal(*(part.astype(np.float32) for part in (relative, mean @ relative, sharpness)))
