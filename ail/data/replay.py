"""The agent's own steps: a ring of rows for each environment, kept on the device."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ail.data.rows import FALLEN, NOTHING, STEP, Draw, Rows, draw, draw_windows
from ail.data.step import Step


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
        time = jnp.where(step.taken[:, None], time, length)  # out of range, so dropped
        rows = jax.tree.map(
            lambda column, *pair: column.at[stream, time].set(jnp.stack(pair, 1), mode="drop"),
            self.rows,
            here,
            after,
        )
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

    def latest(self, fragments: int, unroll: int) -> Draw:
        """Cut each stream's newest rows into `fragments` of `unroll`, shaped [fragment, step, ...].

        Each fragment has one row more, to show what follows its last step.
        """
        streams = len(self.cursor)
        starts = self.cursor[:, None] - unroll * jnp.arange(1, fragments + 1)
        time = starts.reshape(-1, 1) + jnp.arange(unroll + 1)
        stream = jnp.broadcast_to(jnp.arange(streams).repeat(fragments)[:, None], time.shape)
        return draw(self.rows, stream, time, jnp.ones(time.shape))

    def trimmed(self) -> "Replay":
        """Return the replay without the rows that have never been written, to be stored."""
        written = int(self.cursor.max()) + 1
        return self._replace(rows=jax.tree.map(lambda column: column[:, :written], self.rows))

    def padded(self, length: int) -> "Replay":
        """Undo `trimmed`, on the host."""
        return self._replace(rows=self.rows.padded(length))
