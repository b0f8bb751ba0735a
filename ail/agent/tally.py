"""Metrics gathered on the device between two rows of the log."""

from collections.abc import Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from ail.data.batch import Metrics


class Tally(NamedTuple):
    """Each metric's sum, or its extreme where its name ends in `_min` or `_max`."""

    totals: Metrics
    updates: jax.Array

    @staticmethod
    def empty(names: Iterable[str]) -> "Tally":
        """Return a tally of no updates."""
        starts = {"_min": jnp.inf, "_max": -jnp.inf}
        totals = {name: jnp.float32(starts.get(name[-4:], 0)) for name in names}
        return Tally(totals, jnp.int32(0))

    def add(self, metrics: Metrics) -> "Tally":
        """Take in one update's metrics."""
        joins = {"_min": jnp.minimum, "_max": jnp.maximum}
        totals = {
            name: joins.get(name[-4:], jnp.add)(total, metrics[name])
            for name, total in self.totals.items()
        }
        return Tally(totals, self.updates + 1)

    def read(self) -> dict[str, float]:
        """Return each metric's mean or extreme, or nothing if there was no update."""
        totals, updates = jax.device_get(self)
        return {
            name: float(total if name.endswith(("_min", "_max")) else total / updates)
            for name, total in totals.items()
            if updates
        }
