"""The newest steps, cut into fragments, as on-policy learners take them."""

import dataclasses
from typing import ClassVar

import jax

from ail.data.batch import Batch
from ail.data.replay import ROWS_A_STEP
from ail.errors import InputError
from ail.samplers.base import Pace, Pool, Sampler
from ail.samplers.settings import ReplaySettings


@dataclasses.dataclass(frozen=True)
class Fragments(Sampler):
    """Batches shaped [fragment, `unroll` + 1, ...], which show each step once.

    The learner takes `steps` gradient steps on a batch, each on one of its `minibatches`.
    """

    delayed_by: ClassVar[str] = "replay.batch_size"
    replays: ClassVar[bool] = False

    unroll: int
    steps: int = 1
    minibatches: int = 1

    @property
    def gradient_steps(self) -> int:
        """How many the learner takes on each batch."""
        return self.steps

    def draw(
        self, pool: Pool, replay: ReplaySettings, policy_key: jax.Array, expert_key: jax.Array
    ) -> tuple[Batch, Batch]:
        """Return the learner's batch, and its steps without the row that follows each fragment."""
        steps = self.unroll * replay.fragments(len(pool.replay.cursor))
        fragments = pool.relabel_windows(pool.encode(pool.replay.latest(steps, self.unroll)))
        return fragments, jax.tree.map(lambda column: column[:, :-1], fragments)

    def updates_by(self, step: int, run: Pace) -> int:
        """Return the number of whole batches that have been collected."""
        return step // (run.envs * self._roll_out(run))

    def reward_updates(self, asked: int) -> int:
        """Give a reward source as many gradient steps as the learner takes."""
        return self.steps

    def rows_trained(self, replay: ReplaySettings) -> float:
        """Return the size of a minibatch."""
        return replay.batch_size * self.unroll / self.minibatches

    def replay_rows(self, run: Pace, span: int, for_reward: int) -> int:
        """Keep one batch, and any older rows that the reward source draws from."""
        return max(ROWS_A_STEP * self._roll_out(run) + 1, -(-min(for_reward, span) // run.envs))

    def check(self, run: Pace) -> None:
        """Refuse more minibatches than a batch has steps."""
        if self.minibatches > (steps := run.envs * self._roll_out(run)):
            raise InputError(
                f"a batch of {steps} steps cannot make {self.minibatches} minibatches. Lower "
                "learner.minibatches, or raise replay.batch_size or learner.unroll."
            )

    def _roll_out(self, run: Pace) -> int:
        """Return the steps that each environment takes between two updates."""
        return self.unroll * run.replay.fragments(run.envs)
