"""What the training step asks of a reward source."""

from typing import Any, ClassVar, NamedTuple

import jax

from ail.data.batch import Batch, Metrics
from ail.data.clock import Clock
from ail.data.rows import Rows
from ail.data.step import Step
from ail.errors import InputError
from ail.networks.mlp import Params


class Context(NamedTuple):
    """What a reward source may know of the run when it starts."""

    example: Batch
    """A batch of the shape that it will be given, but for the number of rows."""
    demonstrations: Rows | None
    """The selected rows, raw."""
    envs: int
    time_limit: int


class RewardSource:
    """A component that turns transitions into rewards. By default it learns nothing."""

    needs_demonstrations: ClassVar[bool] = False
    """Whether a run without them is refused, as it is anyway if the source learns."""
    updates: int = 1
    """Calls of `update` for each of the learner's."""
    replay_capacity: int | None = None
    """How many of the newest rows `update` is given batches of. If None, as for the learner."""
    logit_shift: bool = False
    """Whether its batches carry `log_prob`."""
    frozen: str | None = None
    """A finished run whose learnt reward it gives, without ever updating it."""

    @property
    def needs_actions(self) -> bool:
        """Whether it looks at the actions of the demonstrations that it is given."""
        return True

    @property
    def learns(self) -> bool:
        """Whether it has an `update` of its own, to be called before each of the learner's."""
        return type(self).update is not RewardSource.update

    @property
    def collects(self) -> bool:
        """Whether it has a `collect` of its own."""
        return type(self).collect is not RewardSource.collect

    def check_batches(self, *, with_expert_rows: bool) -> None:
        """Refuse a run whose batches, with or without the expert's rows, it has no rewards for."""

    def hidden_shape(self) -> tuple[int, int]:
        """Return the depth and width of the network that it trains, to estimate a sweep's cost."""
        return 1, 64

    def init(self, key: jax.Array, context: Context) -> Any:
        """Return a fresh state."""
        return ()

    def collect(self, state: Any, step: Step) -> tuple[Any, Step]:
        """See a raw step from each environment, and return it with the reward to be stored."""
        return state, step

    def update(
        self, state: Any, expert: Batch, policy: Batch, key: jax.Array, clock: Clock
    ) -> tuple[Any, Metrics]:
        """Learn from a batch of the expert's rows and one of the policy's."""
        return state, {}

    def reward(self, state: Any, batch: Batch) -> jax.Array:
        """Return a reward for each row."""
        raise NotImplementedError

    def weights(self, state: Any) -> dict[str, Params]:
        """Return every network's weights under the name that it is stored by."""
        return {}

    def with_weights(self, state: Any, weights: dict[str, Params]) -> Any:
        """Return `state` with some of what `weights` returns replaced, for a warm start."""
        return state

    def as_stored(self) -> "RewardSource":
        """Return the source that gives the learnt reward from the stored weights alone."""
        raise InputError("that run has no discriminator. Give one that learnt its reward.")
