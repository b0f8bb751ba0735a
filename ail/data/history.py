"""Sequences for a learner with memory, which never reach outside one episode."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ail.data.batch import Batch, flatten, fold
from ail.data.rows import STEP, Draw, Rows, draw_windows


class SequenceDraw(NamedTuple):
    """Windows of transitions, [sequence, step, ...], and the raw observations before each."""

    windows: Draw
    earlier: jax.Array
    same_episode: jax.Array


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class History:
    """Stands in a batch for its observations, and gives each row all that led up to it."""

    observations: jax.Array
    """Encoded, and shaped [sequence, time, ...]."""
    remembered: jax.Array
    """False before the episode's start and in the absorbing state, where memory is blank."""
    times: jax.Array
    """[sequence, step]. The batch's rows are the observations at these times, in this order."""
    burn_in: int = dataclasses.field(metadata={"static": True})
    """So many leading times only warm the memory up, and pass no gradient back."""


def draw_sequences(
    rows: Rows, stream: jax.Array, time: jax.Array, before: int, length: int
) -> SequenceDraw:
    """Return `length` transitions from each place, and up to `before` observations before it."""
    earlier = rows.at(stream[:, None], time[:, None] + jnp.arange(-before, 0))
    unbroken = jax.lax.cummin(jnp.int8(earlier.kind == STEP), axis=1, reverse=True)
    return SequenceDraw(draw_windows(rows, stream, time, length), earlier.observation, unbroken > 0)


def without_repeats(windows: Batch) -> Batch:
    """Let an absorbing row count once, as it does in replay, though a window stays on it."""
    repeated = jnp.pad(windows.absorbing[:, :-1], [(0, 0), (1, 0)])
    return windows._replace(weight=windows.weight * ~repeated)


def with_history(windows: Batch, earlier: jax.Array, same_episode: jax.Array, span: int) -> Batch:
    """Return a row for each step of `windows` that has `span` - 1 more after it.

    Each is a transition over up to `span` steps, whose two observations are a `History`.
    """
    (count, length), burn_in = windows.weight.shape, earlier.shape[1]
    steps = np.arange(length - span + 1)
    spans = jax.tree.map(lambda column: column[:, steps[:, None] + np.arange(span)], windows)
    seen = jnp.concatenate([earlier, windows.observation[:, :1], windows.next_observation], 1)
    remembered = jnp.concatenate(
        [same_episode, ~windows.absorbing[:, :1], ~windows.next_absorbing], 1
    )
    times = jnp.broadcast_to(burn_in + steps, (count, len(steps)))
    later = times + jnp.maximum((spans.weight > 0).sum(2), 1)
    present = burn_in + len(steps)
    histories: dict[str, History] = {
        "observation": History(seen[:, :present], remembered[:, :present], times, burn_in),
        "next_observation": History(seen, remembered, later, burn_in),
    }
    weight = without_repeats(windows).weight[:, steps].ravel()
    return fold(flatten(spans))._replace(weight=weight, **histories)  # type: ignore[arg-type]
