"""Sequences of consecutive steps, as learners with memory take them."""

import dataclasses
from typing import Any, ClassVar, cast

import jax
import jax.numpy as jnp

from ail.data.batch import Batch, flatten, join
from ail.data.history import History, SequenceDraw, draw_sequences, with_history, without_repeats
from ail.data.rows import Rows
from ail.errors import InputError
from ail.samplers.base import Pool
from ail.samplers.settings import ReplaySettings
from ail.samplers.transitions import Transitions


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sequences(Transitions):
    """Rows come in runs of `length`, and each observation is a `History` of what led up to it."""

    remembers: ClassVar[bool] = True

    length: int
    burn_in: int

    def draw(
        self, pool: Pool, replay: ReplaySettings, policy_key: jax.Array, expert_key: jax.Array
    ) -> tuple[Batch, Batch]:
        """Return the learner's batch, and the single steps whose rewards it starts with."""
        shape = self.burn_in, self.length + self.window - 1
        count = -(-(replay.batch_size - replay.expert_rows) // self.length)
        places = pool.replay.places(policy_key, count, replay.capacity)
        drawn = draw_sequences(pool.replay.rows, *places, *shape)
        windows = pool.encode(drawn.windows)
        if pool.expert and replay.expert_rows:
            # Only one row of an expert's sequence was selected, so it counts for them all.
            count = -(-replay.expert_rows // self.length)
            expert = pool.expert.sample_sequences(expert_key, count, *shape)
            batch = pool.encode(expert.windows, from_expert=True)
            windows = join(windows, batch._replace(weight=batch.weight * self.length))
            drawn = join(drawn, expert)
        windows = pool.relabel_windows(windows)
        return _with_history(pool, drawn, windows, self.window), flatten(without_repeats(windows))

    def cloning_batch(self, pool: Pool, key: jax.Array, size: int) -> Batch:
        """Return expert rows, each with the steps that led up to it."""
        assert pool.expert is not None
        drawn = pool.expert.sample_sequences(key, size, self.burn_in, 1)
        batch = _with_history(pool, drawn, pool.encode(drawn.windows, from_expert=True))
        # With one row to a sequence, a cell learns only if the gradient reaches the earlier ones.
        history = dataclasses.replace(cast(Any, batch.observation), burn_in=0)
        return batch._replace(observation=history)

    def warm_up_batch(self, pool: Pool, key: jax.Array, size: int) -> tuple[Batch, Rows]:
        """Return expert rows with their histories and rewards, and the raw row after each."""
        assert pool.expert is not None
        drawn = pool.expert.sample_sequences(key, size, self.burn_in, 1)
        windows = pool.relabel_windows(pool.encode(drawn.windows, from_expert=True))
        return _with_history(pool, drawn, windows), flatten(drawn.windows.successors)

    def network_inputs(self, observations: jax.Array, network: str) -> History:
        """Take the observations as one episode from its start."""
        if observations.ndim != 2:
            raise InputError(
                f"{network} has memory, so it takes one episode with a row for each step, and not "
                f"a batch of shape {observations.shape[:-1]}."
            )
        times = jnp.arange(len(observations))[None]
        return History(observations[None], times >= 0, times, burn_in=0)


def _with_history(pool: Pool, drawn: SequenceDraw, windows: Batch, span: int = 1) -> Batch:
    earlier = pool.encoding.observe(pool.scales, drawn.earlier)
    return with_history(windows, earlier, drawn.same_episode, span)
