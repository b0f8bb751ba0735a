"""What the training step and a run's settings ask of a sampler."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol

import jax
import jax.numpy as jnp

from ail.data.batch import Batch, chunked, flatten
from ail.data.encoding import Encoding, Scales
from ail.data.expert import ExpertData
from ail.data.replay import Replay
from ail.data.rows import Draw, Rows
from ail.samplers.settings import ReplaySettings


class Pool(NamedTuple):
    """The agent's and the expert's rows, with what turns a draw from either into a batch."""

    replay: Replay
    expert: ExpertData | None
    encoding: Encoding
    scales: Scales
    discount: float
    relabel: Callable[[Batch], Batch]
    """Gives a batch of single steps the reward source's current rewards."""
    infer_actions: Callable[[Batch], jax.Array] | None = None
    """Gives an inverse model's actions for some `moves`, if the run has one."""
    chunk: int = 1
    """How many steps' actions the learner takes for one."""

    def encode(self, drawn: Draw, *, from_expert: bool = False) -> Batch:
        """Return raw rows as networks see them."""
        batch = self.encoding.batch(self.scales, drawn, self.discount, from_expert=from_expert)
        if from_expert and self.infer_actions:
            return batch._replace(action=self.infer_actions(self.moves(drawn)))
        return batch

    def moves(self, drawn: Draw) -> Batch:
        """Return rows that show where each step led, even if that ended in the absorbing state."""
        reached = self.encoding.observe(self.scales, drawn.successors.observation)
        return self.encode(drawn)._replace(next_observation=reached)

    def expert_batch(self, key: jax.Array, size: int, *, held: bool = False) -> Batch:
        """Draw single steps of the expert's. `held` adds any at which it stays at the goal."""
        assert self.expert is not None
        return self.encode(self.expert.sample(key, size, held=held), from_expert=True)

    def expert_windows(self, key: jax.Array, size: int) -> Batch:
        """Draw a chunk's worth of the expert's steps from each of `size` places."""
        assert self.expert is not None
        picks = jax.random.randint(key, (size,), 0, self.expert.size)
        return self.encode(self.expert.windows(picks, self.chunk), from_expert=True)

    def expert_chunks(self) -> Batch:
        """Return the chunk that starts at each of the expert's rows."""
        assert self.expert is not None
        drawn = self.expert.windows(jnp.arange(len(self.expert.used)), self.chunk)
        return chunked(self.encode(drawn, from_expert=True), self.chunk)

    def relabel_windows(self, windows: Batch) -> Batch:
        """Relabel each step of a batch that is shaped [window, step, ...]."""
        reward = self.relabel(flatten(windows)).reward
        return windows._replace(reward=reward.reshape(windows.weight.shape))


class Pace(Protocol):
    """The settings of a run that a sampler's schedule may depend on."""

    @property
    def envs(self) -> int:
        """Environments stepped together."""

    @property
    def combined_updates(self) -> int:
        """Updates that wait for one another."""

    @property
    def replay(self) -> ReplaySettings:
        """How steps are kept and drawn."""


class Sampler:
    """One way of turning stored rows into a learner's batches. A learner names its own."""

    delayed_by: ClassVar[str]
    """The setting to lower when a run ends before its first update."""
    replays: ClassVar[bool] = True
    """Whether its batches are drawn from all of replay, and not from the newest steps alone."""
    remembers: ClassVar[bool] = False
    """Whether each observation in them is a `History`."""

    @property
    def gradient_steps(self) -> int:
        """How many the learner takes on each batch."""
        return 1

    def draw(
        self, pool: Pool, replay: ReplaySettings, policy_key: jax.Array, expert_key: jax.Array
    ) -> tuple[Batch, Batch]:
        """Return the learner's batch, and the single steps whose rewards it starts with."""
        raise NotImplementedError

    def cloning_batch(self, pool: Pool, key: jax.Array, size: int) -> Batch:
        """Return expert rows for behaviour cloning."""
        if pool.chunk > 1:
            return chunked(pool.expert_windows(key, size), pool.chunk)
        return pool.expert_batch(key, size)

    def warm_up_batch(self, pool: Pool, key: jax.Array, size: int) -> tuple[Batch, Rows]:
        """Return expert rows with their rewards, and the raw row that follows each."""
        assert pool.expert is not None
        drawn = pool.expert.sample(key, size)
        return pool.relabel(pool.encode(drawn, from_expert=True)), drawn.successors

    def network_inputs(self, observations: jax.Array, network: str) -> Any:
        """Return a user's encoded observations in the form that the learner's networks take."""
        return observations

    def updates_by(self, step: int, run: Pace) -> int:
        """Return how many updates have been made once `step` steps have been taken."""
        raise NotImplementedError

    def reward_updates(self, asked: int) -> int:
        """Return how many updates a reward source makes before each of the learner's."""
        return asked

    def rows_trained(self, replay: ReplaySettings) -> float:
        """Return how many rows each gradient step is taken on."""
        return replay.batch_size

    def expert_rows(self, replay: ReplaySettings) -> int | None:
        """Return how many rows of a batch are the expert's, or None if none are asked for."""
        return None

    def replay_rows(self, run: Pace, span: int, for_reward: int) -> int:
        """Return the rows to keep for each environment in a run of `span` steps.

        The reward source draws from the newest `for_reward` rows of them all.
        """
        raise NotImplementedError

    def check(self, run: Pace) -> None:
        """Refuse settings under which it cannot make a batch."""
