"""The agent's own steps: a ring of rows for each environment, kept on the device."""

from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np

from ail.data.batch import flatten
from ail.data.rows import FALLEN, NOTHING, STEP, Draw, Rows, draw, draw_windows
from ail.data.step import Step

ROWS_A_STEP = 2  # at most, where each step ends an episode


class Replay(NamedTuple):
    """`cursor` counts each stream's finished rows: one a step, and one more an episode."""

    rows: Rows
    cursor: jax.Array

    @staticmethod
    def empty(streams: int, length: int, observation_size: int, action_size: int) -> "Replay":
        """Return `streams` rings of `length` rows."""
        rows = Rows(
            observation=jnp.zeros((streams, length, observation_size), jnp.float32),
            action=jnp.zeros((streams, length, action_size), jnp.float32),
            reward=jnp.zeros((streams, length), jnp.float32),
            kind=jnp.full((streams, length), NOTHING, jnp.int8),
        )
        return Replay(rows, jnp.zeros(streams, jnp.int32))

    def insert(self, step: Step) -> "Replay":
        """Write each step and its successor. The next step of the episode completes that row."""
        streams, length = self.rows.kind.shape
        here = Rows(
            jnp.asarray(step.observation),
            jnp.asarray(step.action),
            jnp.asarray(step.reward),
            jnp.full(streams, STEP, jnp.int8),
        )
        after = Rows(
            jnp.asarray(step.next_observation),
            jnp.zeros_like(here.action),
            jnp.zeros_like(here.reward),
            jnp.where(step.fell, FALLEN, NOTHING).astype(jnp.int8),
        )
        stream = jnp.arange(streams)[:, None]
        time = (self.cursor[:, None] + jnp.arange(2)) % length
        time = jnp.where(step.taken[:, None], time, length + jnp.arange(2))  # which are dropped

        def written(column: jax.Array, *pair: jax.Array) -> jax.Array:
            places = column.at[stream, time]
            return places.set(jnp.stack(pair, 1), mode="drop", unique_indices=True)

        rows = jax.tree.map(written, self.rows, here, after)
        return Replay(rows, self.cursor + step.taken + step.ended)

    def cut(self, streams: np.ndarray) -> "Replay":
        """End the episodes of the marked streams where they stand, as a time limit would."""
        return self._replace(cursor=self.cursor + streams)

    def sample(
        self, key: jax.Array, size: int, capacity: int | None = None, window: int | None = None
    ) -> Draw:
        """Draw rows, or windows of them, uniformly from the newest `capacity`.

        The few rows that start no transition get no weight when encoded.
        """
        stream, time = self.places(key, size, capacity)
        if window is None:
            return draw(self.rows, stream, time, jnp.ones(size))
        return draw_windows(self.rows, stream, time, window)

    def places(
        self, key: jax.Array, size: int, capacity: int | None
    ) -> tuple[jax.Array, jax.Array]:
        """Return the stream and the time of each row that `sample` draws."""
        streams, length = self.rows.kind.shape
        reach = length if capacity is None else min(length, -(-capacity // streams))
        filled = jnp.minimum(self.cursor.max(), reach)
        time, stream = jnp.divmod(jax.random.randint(key, (size,), 0, filled * streams), streams)
        if reach < length:
            time = self.cursor[stream] - 1 - time
        return stream, time

    def latest(self, steps: int, unroll: int) -> Draw:
        """Cut each stream's newest `steps` into fragments of `unroll`, shaped [fragment, row, ...].

        An episode's end takes a row too, so the fragments cover `ROWS_A_STEP` times as many rows,
        and those of older steps have no weight. Each has one row more, to show what follows it.
        """
        stream, rows = jnp.arange(len(self.cursor))[:, None], ROWS_A_STEP * steps
        newest = self.rows.at(stream, self.cursor[:, None] - jnp.arange(1, rows + 1))
        needed = 1 + (jnp.cumsum(newest.kind == STEP, 1) < steps).sum(1)
        age = jnp.arange(unroll, rows + 1, unroll)[:, None] - jnp.arange(unroll + 1)
        time, weight = self.cursor[:, None, None] - age, age <= needed[:, None, None]
        return flatten(draw(self.rows, stream[..., None], time, jnp.float32(weight)))

    def trimmed(self) -> "Replay":
        """Return the replay without the rows that have never been written, to be stored."""
        written = int(self.cursor.max()) + 1
        return self._replace(rows=jax.tree.map(lambda column: column[:, :written], self.rows))

    def padded(self, length: int) -> "Replay":
        """Undo `trimmed`, on the host. A shorter ring that has wrapped is laid out anew."""
        rows, stored = self.rows.padded(length), self.rows.kind.shape[1]
        if stored <= self.cursor.max() and stored < length:
            stream, time = np.arange(len(self.cursor))[:, None], np.asarray(self.cursor)[:, None]
            time = time - np.arange(stored)
            for new, old in zip(cast(Any, rows), self.rows, strict=True):
                new[:] = NOTHING
                new[stream, time % length] = old[stream, time % stored]
        return self._replace(rows=rows)
