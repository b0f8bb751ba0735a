"""Networks with memory: a recurrent cell over the observations, and a plain network on top."""

import dataclasses
import re
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

from ail.data.history import History
from ail.errors import InputError
from ail.networks.critics import DuelingTwinCritic, TwinCritic
from ail.networks.mlp import Params
from ail.networks.policies import PolicyNetwork
from ail.settings.fields import component


@component
class Cell:
    """A component that chooses a recurrent cell. Its state starts each episode as zeros."""

    def module(self, size: int) -> nn.RNNCellBase:
        """Return a Flax cell of `size` units. Give each of its layers a `name`."""
        raise NotImplementedError


@component
class LSTM(Cell):
    """Its gates are i, f, g and o. `ii` is the first's weight on the input, `hi` on the state."""

    def module(self, size: int) -> nn.RNNCellBase:
        """Return Flax's."""
        return nn.OptimizedLSTMCell(size)


@component
class GRU(Cell):
    """Its gates are r, z and n, named as the LSTM's are."""

    def module(self, size: int) -> nn.RNNCellBase:
        """Return Flax's."""
        return nn.GRUCell(size)


CELLS: dict[str, type] = {"lstm": LSTM, "gru": GRU}


class Memory(NamedTuple):
    """Turns observations into features: each one, and what the cell has made of them all."""

    cell: Cell
    size: int

    def blank(self, observation: jax.Array) -> Any:
        """Return the state at an episode's start, for observations shaped like this."""
        module = self.cell.module(self.size)
        shapes = jax.eval_shape(
            lambda: module.initialize_carry(jax.random.key(0), observation.shape)
        )
        return jax.tree.map(lambda part: jnp.zeros(part.shape, part.dtype), shapes)

    def init(self, key: jax.Array, observation: jax.Array) -> tuple[Params, jax.Array]:
        """Return fresh weights, and features of the right shape."""
        state = self.blank(observation)
        params = self.cell.module(self.size).init(key, state, observation)["params"]
        for path, _ in jax.tree.leaves_with_path(params):
            if numbered := re.search(r"'([A-Z]\w*_\d+)'", jax.tree_util.keystr(path)):
                raise InputError(
                    f"learner.cell: Flax has named a layer {numbered[1]}, which changes when a "
                    "layer is added. Weights are stored by name, so give each layer a `name`."
                )
        return params, self.step(params, state, observation)[1]

    def step(self, params: Params, state: Any, observation: jax.Array) -> tuple[Any, jax.Array]:
        """Take in one observation, and return the new state and the features."""
        applied: Any = self.cell.module(self.size).apply({"params": params}, state, observation)
        return applied[0], jnp.concatenate([observation, applied[1]], -1)

    def __call__(self, params: Params, history: History) -> jax.Array:
        """Return the features of each row of a batch."""

        def unroll(params: Params, state: Any, times: slice) -> tuple[Any, jax.Array]:
            def step(state: Any, now: tuple[jax.Array, ...]) -> tuple[Any, jax.Array]:
                observation, remembered = now
                state, features = self.step(params, _forget(state, ~remembered), observation)
                return _forget(state, ~remembered), features

            inputs = history.observations[:, times], history.remembered[:, times]
            return jax.lax.scan(step, state, tuple(part.swapaxes(0, 1) for part in inputs))

        state, start = self.blank(history.observations[:, 0]), history.burn_in
        if start:
            state, _ = unroll(jax.lax.stop_gradient(params), state, slice(start))
        _, features = unroll(params, state, slice(start, None))
        # On a GPU, the gradient of indexing would be a serial scatter.
        times = history.times - start
        rows = jax.lax.platform_dependent(
            cpu=lambda: features[times, jnp.arange(len(times))[:, None]],
            default=lambda: jax.nn.one_hot(times, len(features)) @ features.swapaxes(0, 1),
        )
        return jax.lax.collapse(rows, 0, 2)


def _forget(state: Any, marked: jax.typing.ArrayLike) -> Any:
    """Return a batch of states with the marked ones blank."""
    return jax.tree.map(lambda part: jnp.where(marked, 0, part.T).T, state)


@dataclasses.dataclass(frozen=True)
class RecurrentPolicy(PolicyNetwork):
    """A policy on a memory's features. The cell's weights are under `cell`."""

    head: PolicyNetwork
    memory: Memory

    def init(self, key: jax.Array, observation: jax.Array) -> Params:
        """Return fresh weights."""
        cell, features = self.memory.init(jax.random.fold_in(key, 1), observation)
        return {**self.head.init(key, features), "cell": cell}

    def __call__(self, params: Params, history: History) -> Any:
        """Return the distribution over actions for each row of a batch."""
        return self.head(params, self.memory(params["cell"], history))

    def initial_state(self, observation: jax.Array) -> Any:
        """Return a blank memory."""
        return self.memory.blank(observation)

    def select_action(
        self, params: Params, state: Any, observation: jax.Array, key: jax.Array | None
    ) -> tuple[jax.Array, Any]:
        """Take the observation into the memory, and act on what that then holds."""
        state, features = self.memory.step(params["cell"], state, observation)
        return self.head.select_action(params, state, features, key)


class RecurrentCritic(NamedTuple):
    """A `TwinCritic` on the features of one memory, which both twins train."""

    head: TwinCritic | DuelingTwinCritic
    memory: Memory

    def init(self, key: jax.Array, observation: jax.Array, action: jax.Array) -> Params:
        """Return fresh weights."""
        cell, features = self.memory.init(jax.random.fold_in(key, 1), observation)
        return {**self.head.init(key, features, action), "cell": cell}

    def __call__(self, params: Params, history: History, action: jax.Array) -> jax.Array:
        """Return both estimates for each row of a batch, shaped [2, row]."""
        return self.head(params, self.memory(params["cell"], history), action)
