"""Transitions drawn uniformly from all of replay, as off-policy learners take them."""

import dataclasses
from typing import ClassVar

import jax

from ail.data.batch import Batch, chunked, fold, join
from ail.samplers.base import Pace, Pool, Sampler
from ail.samplers.settings import ReplaySettings


@dataclasses.dataclass(frozen=True)
class Transitions(Sampler):
    """Each row sums the rewards of up to `window` chunks. Some rows may be the expert's."""

    delayed_by: ClassVar[str] = "replay.start"

    window: int = 1

    def draw(
        self, pool: Pool, replay: ReplaySettings, policy_key: jax.Array, expert_key: jax.Array
    ) -> tuple[Batch, Batch]:
        """Return the learner's batch, and the single steps whose rewards it starts with."""
        size = replay.batch_size - replay.expert_rows
        if pool.chunk > 1:
            drawn = pool.replay.sample(policy_key, size, replay.capacity, self.window * pool.chunk)
            sides = [pool.encode(drawn)]
            if replay.expert_rows:
                sides.append(pool.expert_windows(expert_key, replay.expert_rows))
            sides = [pool.relabel_windows(side) for side in sides]
            steps = jax.tree.map(lambda column: column[:, 0], sides)
            return join(*(chunked(side, pool.chunk) for side in sides)), join(*steps)
        expert = [pool.expert_batch(expert_key, replay.expert_rows)] if replay.expert_rows else []
        if self.window == 1:
            policy = pool.encode(pool.replay.sample(policy_key, size, replay.capacity))
            batch = pool.relabel(join(policy, *expert))
            return batch, batch
        # The expert's rows stay single steps, since those that follow them were not selected.
        drawn = pool.replay.sample(policy_key, size, replay.capacity, self.window)
        windows = pool.relabel_windows(pool.encode(drawn))
        expert = [pool.relabel(batch) for batch in expert]
        firsts = jax.tree.map(lambda column: column[:, 0], windows)
        return join(fold(windows), *expert), join(firsts, *expert)

    def updates_by(self, step: int, run: Pace) -> int:
        """Return the updates that `replay.ratio` calls for, in whole groups."""
        due = max(0, step - run.replay.start) * run.replay.ratio // run.replay.batch_size
        return int(due) // run.combined_updates * run.combined_updates

    def expert_rows(self, replay: ReplaySettings) -> int | None:
        """Return how many rows of a batch are the expert's, or None if none are asked for."""
        return None if replay.policy_per_expert is None else replay.expert_rows

    def replay_rows(self, run: Pace, span: int, for_reward: int) -> int:
        """Keep `replay.capacity` rows, or as many as the run has steps."""
        return max(2, -(-min(max(for_reward, run.replay.capacity), span) // run.envs))
