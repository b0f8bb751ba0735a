"""The agent's transitions, with the demonstrations beside them."""

import dataclasses
from typing import Any, NamedTuple

import jax

from ail.data.batch import Batch
from ail.samplers.base import Pool
from ail.samplers.settings import ReplaySettings
from ail.samplers.transitions import Transitions


class SteeringBatch(NamedTuple):
    """What `steer` learns from."""

    played: Batch
    """As any off-policy learner's."""
    shown: Batch
    """Three eighths as many of the expert's, to clone. They have no rewards."""
    visited: Batch
    """The expert's single steps, as a reward source sees them."""


@dataclasses.dataclass(frozen=True)
class Steering(Transitions):
    """Draws a `SteeringBatch`."""

    def draw(
        self, pool: Pool, replay: ReplaySettings, policy_key: jax.Array, expert_key: jax.Array
    ) -> tuple[Any, Batch]:
        """Return the learner's batch, and the single steps whose rewards it starts with."""
        keys, size = jax.random.split(expert_key, 3), replay.batch_size
        played, steps = super().draw(pool, replay, policy_key, keys[0])
        shown = self.cloning_batch(pool, keys[1], -(-3 * size // 8))
        return SteeringBatch(played, shown, pool.expert_batch(keys[2], size, held=True)), steps
