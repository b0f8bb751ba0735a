"""Primal Wasserstein imitation learning, PWIL (Dadashi et al., 2021)."""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ail.data.actions import ActionCodec
from ail.data.batch import Batch
from ail.data.moments import Moments
from ail.data.rows import STEP
from ail.data.step import Step
from ail.rewards.base import Context, RewardSource
from ail.settings.fields import component, setting


class PWILState(NamedTuple):
    """The expert's N points, and what each environment's episode has left of their mass.

    Mass is counted in whole units of 1 / (N T), so none is lost to rounding: a point starts with
    T of them, and a step spends N.
    """

    points: jax.Array
    spread: jax.Array
    full: jax.Array
    left: jax.Array
    one_hot: ActionCodec | None = None
    """The codec of discrete actions, any two of which are equally far apart."""


@component
class PWIL(RewardSource):
    """Rewards each step by its distance from the expert's points that its episode has left."""

    needs_demonstrations: ClassVar[bool] = True

    scale: float = setting(5.0, "The reward at distance 0.", above=0, traced=True)
    sharpness: float = setting(5.0, "How fast it falls with distance.", above=0, traced=True)
    actions: bool = setting(True, "If off, distances are between states alone.")
    stride: int = setting(1, "One selected row in this many is a point, to save time.", least=1)

    @property
    def needs_actions(self) -> bool:
        """Whether it looks at the expert's actions."""
        return self.actions

    def init(self, key: jax.Array, context: Context) -> PWILState:
        """Return the selected (observation, action) pairs, with all their mass."""
        rows = jax.tree.map(lambda column: column[:: self.stride], context.demonstrations)
        one_hot = context.actions if context.actions and context.actions.nvec else None
        points, real = self._pairs(rows, one_hot), rows.kind == STEP
        spread = Moments.empty(points.shape[1]).add(points, real).spread(0)
        full = real * jnp.int32(context.time_limit)
        return PWILState(points / spread, spread, full, jnp.tile(full, (context.envs, 1)), one_hot)

    def collect(self, state: PWILState, step: Step) -> tuple[PWILState, Step]:
        """Spend each environment's step, and refill the mass where an episode has ended."""
        pairs = self._pairs(step, state.one_hot) / state.spread
        left, reward = jax.vmap(self._spend, (None, 0, 0))(state, pairs, state.left)
        left = jnp.where(step.taken[:, None], left, state.left)
        left = jnp.where(step.ended[:, None], state.full, left)
        return state._replace(left=left), step._replace(reward=reward)  # type: ignore[arg-type]

    def cut(self, state: PWILState, streams: np.ndarray) -> PWILState:
        """Refill the mass of the environments that start a new episode."""
        return state._replace(left=jnp.where(streams[:, None], state.full, state.left))

    def reward(self, state: PWILState, batch: Batch) -> jax.Array:
        """Return each step's stored reward. An expert's step lies at distance 0."""
        return jnp.where(batch.from_expert & ~batch.absorbing, self.scale, batch.reward)

    def _spend(
        self, state: PWILState, pair: jax.Array, left: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        distances = jnp.linalg.norm(state.points - pair, axis=-1)
        units = (state.full > 0).sum()

        def take_nearest(held: Any) -> Any:
            left, owed, cost = held
            # A distance that is not finite must still end the loop, and then show in the reward.
            nearest = jnp.where(left > 0, jnp.nan_to_num(distances), jnp.inf).argmin()
            taken = jnp.minimum(left[nearest], owed)
            return left.at[nearest].add(-taken), owed - taken, cost + taken * distances[nearest]

        left, owed, cost = jax.lax.while_loop(
            lambda held: (held[1] > 0) & held[0].any(), take_nearest, (left, units, jnp.float32(0))
        )
        reward = self.scale * jnp.exp(-self.sharpness * cost / units / jnp.sqrt(len(pair)))
        return left, jnp.where(owed > 0, 0, reward)

    def _pairs(self, rows: Any, one_hot: ActionCodec | None) -> jax.Array:
        action = one_hot.encode(rows.action) if one_hot else rows.action
        return jnp.concatenate([rows.observation, *[action] * self.actions], -1)
