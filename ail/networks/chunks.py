"""A policy that chooses several steps' actions at once, and plays them open loop."""

import dataclasses
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from ail.networks.mlp import Params
from ail.networks.policies import PolicyNetwork

_BLOCK = 13  # rows that choose together in training, where episodes may end at different times


class Playing(NamedTuple):
    """The state of a `ChunkedPolicy`."""

    chunk: jax.Array
    played: jax.Array
    """How many of its actions have been taken."""
    head: Any


@dataclasses.dataclass(frozen=True)
class ChunkedPolicy(PolicyNetwork):
    """Its `head` takes `length` actions side by side for one action."""

    brief_state: ClassVar[bool] = True

    head: PolicyNetwork
    length: int
    action_size: int

    def init(self, key: jax.Array, observation: jax.Array) -> Params:
        """Return the head's fresh weights."""
        return self.head.init(key, observation)

    def initial_state(self, observation: jax.Array) -> Playing:
        """Return a chunk that has been played to its end."""
        batch = observation.shape[:-1]
        chunk = jnp.zeros((*batch, self.length * self.action_size))
        played = jnp.full(batch, self.length, jnp.int32)
        return Playing(chunk, played, self.head.initial_state(observation))

    def select_action(
        self, params: Params, state: Playing, observation: jax.Array, key: jax.Array | None
    ) -> tuple[jax.Array, Playing]:
        """Return each row's next action, after choosing a new chunk where one has run out."""

        def due(state: Playing) -> jax.Array:
            return state.played >= self.length

        def choose(state: Playing, seen: jax.Array, key: jax.Array | None) -> Playing:
            chunk, head = self.head.select_action(params, state.head, seen, key)
            new = Playing(chunk, jnp.zeros_like(state.played), head)
            return jax.tree.map(lambda a, b: jnp.where(due(state), a.T, b.T).T, new, state)

        def choose_for_block(state: Playing) -> Playing:
            _, rows = jax.lax.top_k(jnp.float32(due(state)), min(_BLOCK, len(observation)))
            some = jax.tree.map(lambda part: part[rows], state)
            assert key is not None
            some = choose(some, observation[rows], jax.random.fold_in(key, rows[0]))
            return jax.tree.map(
                lambda part, new: part.at[rows].set(new, unique_indices=True), state, some
            )

        if key is None:
            state = jax.lax.cond(
                due(state).any(), lambda old: choose(old, observation, None), lambda old: old, state
            )
        else:  # in a population, a loop is still skipped where a branch would not be
            state = jax.lax.while_loop(lambda old: due(old).any(), choose_for_block, state)
        actions = state.chunk.reshape(len(observation), self.length, self.action_size)
        action = jnp.take_along_axis(actions, state.played[:, None, None], 1)[:, 0]
        return action, state._replace(played=state.played + 1)
