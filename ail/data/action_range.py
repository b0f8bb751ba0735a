"""The values that a task's flat actions can take, for the host. It needs no JAX."""

from typing import Any, NamedTuple

import numpy as np


class ActionRange(NamedTuple):
    """The least and the greatest value of each column."""

    low: np.ndarray
    high: np.ndarray
    discrete: bool = False
    """Whether a column holds one of the integers between those."""

    @property
    def nvec(self) -> tuple[int, ...]:
        """How many values each column of a discrete action has. Empty for a continuous one."""
        return tuple((self.high - self.low + 1).tolist()) if self.discrete else ()

    def clip(self, action: Any) -> np.ndarray:
        """Return the nearest actions that the task takes."""
        return np.asarray(
            np.clip(np.rint(action) if self.discrete else action, self.low, self.high)
        )

    def draw(self, generator: np.random.Generator, *batch: int) -> np.ndarray:
        """Return uniformly random actions."""
        shape = (*batch, len(self.low))
        if self.discrete:
            return generator.integers(self.low, self.high, shape, endpoint=True).astype(float)
        return generator.uniform(self.low, self.high, shape)

    def within(self, bounds: Any) -> "ActionRange":
        """Return it with other bounds, which only continuous actions can lack."""
        return self if self.discrete else ActionRange(*bounds)


def range_of(space: Any) -> ActionRange:
    """Return the range of Gymnasium's flat `Box`, `Discrete`, `MultiDiscrete` or `MultiBinary`."""
    if hasattr(space, "low"):
        return ActionRange(space.low, space.high)
    if hasattr(space, "start"):
        low, counts = space.start, space.nvec if hasattr(space, "nvec") else space.n
    else:
        low, counts = np.zeros(space.shape), 2
    low = np.ravel(low).astype(np.int64)
    return ActionRange(low, low + np.ravel(counts).astype(np.int64) - 1, discrete=True)
