"""What the training step asks of a reward source."""

from typing import Any, ClassVar

import jax

from ail.data.batch import Batch, Metrics
from ail.data.clock import Clock
from ail.networks.mlp import Params


class RewardSource:
    """A component that turns transitions into rewards. By default it learns nothing."""

    learns: ClassVar[bool] = False
    """Whether `update` is called, before each update of the learner."""

    def init(self, key: jax.Array, example: Batch) -> Any:
        """Return a fresh state for batches shaped like `example`."""
        return ()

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
