"""The running mean and variance behind observation normalisation."""

from typing import NamedTuple

import jax
import jax.numpy as jnp


class Moments(NamedTuple):
    """The mean and variance of each column over `rows` rows."""

    rows: jax.Array
    mean: jax.Array
    variance: jax.Array

    @staticmethod
    def empty(size: int) -> "Moments":
        """Return the moments of no rows, which normalise nothing."""
        return Moments(jnp.zeros((), jnp.int32), jnp.zeros(size), jnp.zeros(size))

    def add(self, values: jax.Array, counted: jax.Array) -> "Moments":
        """Take in the rows of `values` that are `counted`, of which there is at least one."""
        rows = self.rows + counted.sum()
        share = counted.sum() / rows
        # Measured from one of the rows, a constant column has a variance of exactly zero.
        origin = values[counted.argmax()]
        shifted, where = values - origin, counted[:, None]
        shift = origin + shifted.mean(0, where=where) - self.mean
        variance = shifted.var(0, where=where)
        return Moments(
            rows,
            self.mean + share * shift,
            (1 - share) * self.variance + share * variance + share * (1 - share) * shift**2,
        )

    def spread(self, floor: float) -> jax.Array:
        """Return each column's standard deviation plus `floor`, or 1 where it is constant."""
        deviation = jnp.sqrt(self.variance)
        constant = deviation <= 1e-6 * jnp.maximum(1, jnp.abs(self.mean))
        return jnp.where(constant, 1, deviation + floor)
