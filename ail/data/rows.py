"""The table of raw steps that both replay and the demonstrations are kept in."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

# What a row is. An episode of T transitions is T `STEP` rows and then its last observation.
NOTHING = 0  # no transition starts here: a time limit, a step still to be taken, or an unused row
STEP = 1  # a transition, whose successor is the next row
FALLEN = 2  # the observation that an episode terminated in


class Rows(NamedTuple):
    """Streams of consecutive steps, shaped [stream, time, ...], with each observation once."""

    observation: jax.Array
    action: jax.Array
    reward: jax.Array
    kind: jax.Array

    def at(self, stream: jax.Array, time: jax.Array) -> "Rows":
        """Return the rows at the given places. Time wraps around, as replay does."""
        time = time % self.kind.shape[1]
        return Rows(*(column.at[stream, time].get(mode="promise_in_bounds") for column in self))

    def padded(self, length: int) -> "Rows":
        """Return the streams made up to `length` with unused rows, on the host."""

        def pad(column: jax.Array) -> np.ndarray:
            missing = [(0, 0), (0, length - column.shape[1]), (0, 0)]
            return np.pad(column, missing[: column.ndim], constant_values=NOTHING)

        return jax.tree.map(pad, self)


class Draw(NamedTuple):
    """Sampled rows with their successors, still raw."""

    rows: Rows
    successors: Rows
    weight: jax.Array


def draw(rows: Rows, stream: jax.Array, time: jax.Array, weight: jax.Array) -> Draw:
    """Return the transitions that start at the given places."""
    return Draw(rows.at(stream, time), rows.at(stream, time + 1), weight)


def draw_windows(rows: Rows, stream: jax.Array, time: jax.Array, length: int) -> Draw:
    """Return `length` consecutive transitions from each place, shaped [place, step, ...].

    A window never leaves its episode. It stays on the episode's last row, which repeats the
    absorbing state after a termination and has no weight otherwise.
    """
    stream, time = stream[:, None], time[:, None]
    moves = jnp.cumprod(rows.at(stream, time + jnp.arange(length - 1)).kind == STEP, axis=1)
    time = time + jnp.pad(jnp.cumsum(moves, axis=1), [(0, 0), (1, 0)])
    return draw(rows, jnp.broadcast_to(stream, time.shape), time, jnp.ones(time.shape))
