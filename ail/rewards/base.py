"""What the training step asks of a reward source."""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ail.data.actions import ActionCodec
from ail.data.batch import Batch, Metrics
from ail.data.clock import Clock
from ail.data.rows import Rows
from ail.data.step import Step
from ail.errors import InputError
from ail.networks.mlp import Params
from ail.networks.optimiser import Trainable


class Context(NamedTuple):
    """What a reward source may know of the run when it starts."""

    example: Batch
    """A batch of the shape that it will be given, but for the number of rows."""
    demonstrations: Rows | None
    """The selected rows in the task's units, with actions clipped to its bounds."""
    envs: int
    time_limit: int
    policy: Any = None
    """The policy network, for a source that `needs_policy`."""
    policy_params: Params = None
    """Its weights as behaviour cloning, or `start_from`, left them."""
    actions: ActionCodec | None = None
    """Its `encode` turns the task's actions into a batch's."""


class RewardSource:
    """A component that turns transitions into rewards. By default it learns nothing."""

    needs_demonstrations: ClassVar[bool] = False
    """Whether a run without them is refused, as it is anyway if the source learns."""
    needs_policy: ClassVar[bool] = False
    """Whether its `Context` holds the policy. If so, `init` is called again after cloning."""
    needs_density: ClassVar[bool] = False
    """Whether a learner with a deterministic policy is refused."""
    needs_task_reward: ClassVar[bool] = False
    """Whether the agent's steps keep the task's reward, and not 0. Such a run is never ranked."""
    takes_discrete_actions: ClassVar[bool] = True
    """Whether it makes sense of one-hot actions. If not, a run on such a task is refused."""
    loaded_draws: ClassVar[int] = 1
    """How many random keys `load_reward` averages `sample_reward` over."""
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

    def cut(self, state: Any, streams: np.ndarray) -> Any:
        """Return the state after a resume has truncated the marked environments' episodes."""
        return state

    def update(
        self, state: Any, expert: Batch, policy: Batch, key: jax.Array, clock: Clock
    ) -> tuple[Any, Metrics]:
        """Learn from a batch of the expert's rows and one of the policy's."""
        return state, {}

    def reward(self, state: Any, batch: Batch) -> jax.Array:
        """Return a reward for each row."""
        raise NotImplementedError

    def sample_reward(self, state: Any, batch: Batch, key: jax.Array) -> jax.Array:
        """Return a reward for each row. Write this in place of `reward` if it takes randomness."""
        return self.reward(state, batch)

    def weights(self, state: Any) -> dict[str, Params]:
        """Return every network's weights under the name that it is stored by.

        By default these are the weights of each `Trainable` in the state, under `reward`.
        """
        trained = jax.tree.map(
            lambda part: part.params if isinstance(part, Trainable) else None,
            state,
            is_leaf=lambda part: isinstance(part, Trainable),
        )
        return {"reward": trained} if jax.tree.leaves(trained) else {}

    def with_weights(self, state: Any, weights: dict[str, Params]) -> Any:
        """Return `state` with some of what `weights` returns replaced.

        By default each array goes where `weights` takes it from, so this needs writing only if
        `weights` computes them.
        """
        state = jax.tree.map(jnp.array, state)  # copies, so that no two places hold one object
        named = self.weights(state)
        pairs = ((named[name], weights[name]) for name in weights)
        new = {
            id(place): array
            for pair in pairs
            for place, array in zip(*map(jax.tree.leaves, pair), strict=True)
        }
        if new.keys() - set(map(id, jax.tree.leaves(state))):
            raise InputError(
                f"{type(self).__name__}.weights returns arrays that are not in its state, so they "
                "cannot be put back. Give it a `with_weights` method."
            )
        return jax.tree.map(lambda leaf: new.get(id(leaf), leaf), state)

    def as_stored(self) -> "RewardSource":
        """Return the source that gives the learnt reward from the stored weights alone."""
        return self
