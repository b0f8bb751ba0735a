"""Where an update stands in its run."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

MAX_STEPS = 10**9  # counters on the device are 32-bit


class Clock(NamedTuple):
    """The number of updates before this one, and their share of all that the run will make."""

    update: jax.Array
    progress: jax.Array

    def decayed(self, value: float, decay: float) -> jax.Array:
        """Return `value`, which loses the share `decay` of itself along a half cosine."""
        return value * (1 - decay * (1 - jnp.cos(jnp.pi * self.progress)) / 2)
