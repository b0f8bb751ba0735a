"""The one place that compiles training, and that gives it a population axis.

Agents that differ only in their seeds and traced settings run as one vmapped program. No number
passes between its members, so one that diverges leaves the others as they would have been.
"""

import functools
import platform
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar, cast

import jax
import numpy as np

from ail.agent.device import computing_on
from ail.agent.health import Health
from ail.agent.step import Agent, Due, State
from ail.data.step import Step
from ail.networks.mlp import Params

T = TypeVar("T")

# On a CPU, reusing buffers keeps an update in the cache, and XLA uses AVX-512 only when asked.
_CPU_TUNING = {
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
    "xla_cpu_copy_insertion_use_region_analysis": True,
    "xla_cpu_prefer_vector_width": 512,
}
if platform.machine().lower() in ("x86_64", "amd64"):
    # This leaves products to oneDNN, which at our sizes is faster there than XLA's default.
    _CPU_TUNING["xla_cpu_experimental_ynn_fusion_type"] = "LIBRARY_FUSION_TYPE_REDUCE"
_RUN_ONCE = {"xla_backend_optimization_level": 0}  # optimising it would take longer than running it


class _Programs(NamedTuple):
    init: Any
    act: Any
    pretrain: Any
    collect: Any
    advance: Any
    weights: Any


def _compile(vmap: Callable[[Any, tuple[int | None, ...]], Any]) -> _Programs:
    """Counters have no population axis, so that loops and branches on them stay what they are."""

    def over(method: Any, axes: tuple[int | None, ...]) -> Any:
        @functools.wraps(method)
        def on_its_backend(agent: Agent, *arguments: Any) -> Any:
            with computing_on(agent.backend):
                return vmap(method, axes)(agent, *arguments)

        return on_its_backend

    return _Programs(
        init=jax.jit(over(Agent.init, (0,)), compiler_options=_RUN_ONCE),
        act=jax.jit(over(Agent.act, (0, 0, 0, 0, None)), donate_argnums=1),
        pretrain=jax.jit(over(Agent.pretrain, (0, 0, None, None)), donate_argnums=1),
        collect=jax.jit(over(Agent.collect, (0, 0, 0, 0, 0, None)), donate_argnums=1),
        advance=jax.jit(
            over(Agent.advance_watched, (0, 0, 0, 0, None)),
            donate_argnums=1,
            compiler_options=_CPU_TUNING,
        ),
        weights=jax.jit(over(Agent.weights, (0, 0))),
    )


_ALONE, _TOGETHER = _compile(lambda method, _: method), _compile(jax.vmap)
_take = jax.jit(lambda tree, member: jax.tree.map(lambda leaf: leaf[member], tree))
_put = jax.jit(
    lambda tree, member, part: jax.tree.map(lambda leaf, new: leaf.at[member].set(new), tree, part),
    donate_argnums=0,
)


class Population:
    """The agents' states on the device. A population of one has no extra axis."""

    def __init__(self, agents: Sequence[Agent]) -> None:
        self._alone = len(agents) == 1
        self._programs = _ALONE if self._alone else _TOGETHER
        self._agent = jax.device_put(self._stack(agents))
        self._state: State = self._programs.init(self._agent)
        self._resting = ["learner", "cloning", "tally"] + ["reward"] * (
            not agents[0].reward.collects
        )
        """The fields of the state that only updates use."""
        self._health: Health | None = None

    def pretrain(self, first: int, last: int) -> None:
        """Run pretraining steps `first` to `last`, exclusive."""
        self._state = self._programs.pretrain(self._agent, self._state, first, last)
        jax.block_until_ready(self._state)

    def first_actions(self, observations: Sequence[np.ndarray]) -> np.ndarray:
        """Return each member's actions at step 0."""
        policy = self._state.learner.policy.params
        return self._call(self._programs.act, self._resting, policy, self._stack(observations), 0)

    def advance(
        self, steps: Sequence[Step], observations: Sequence[np.ndarray], due: Due
    ) -> np.ndarray:
        """Store each member's step, make the updates that are due, and return the next actions."""
        given = self._stack(steps), self._stack(observations), due
        if due.first == due.last:
            policy = self._state.learner.policy.params
            return self._call(self._programs.collect, self._resting, policy, *given)
        return self._call(self._programs.advance, ["cloning"], *given)

    def first_non_finite(self, member: int) -> str | None:
        """Name what first stopped being finite in a member's latest updates, if anything did."""
        if self._health is None:
            return None
        first = np.asarray(self._health.first).reshape(-1)[member]
        return None if first < 0 else self._health.names[first]

    def weights(self, member: int) -> dict[str, Params]:
        """Return a member's networks by name."""
        return self._of(self._programs.weights(self._agent, self._state), member)

    def read(self, member: int, part: Callable[[State], T]) -> T:
        """Return a part of a member's state. It is valid until the population next trains."""
        return self._of(part(self._state), member)

    def write(self, member: int, **fields: Any) -> None:
        """Replace fields of a member's state."""
        if not self._alone:
            fields = _put({name: getattr(self._state, name) for name in fields}, member, fields)
        # The old values go first, since replay may fill the device.
        self._state = self._state._replace(**dict.fromkeys(fields, cast(Any, None)))
        self._state = self._state._replace(**jax.device_put(fields))

    def _call(self, program: Any, unused: list[str], *arguments: Any) -> np.ndarray:
        """Run a program that acts. Each array passed costs time, so the `unused` fields stay."""
        state = self._state._replace(**dict.fromkeys(unused, cast(Any, None)))
        state, actions, *health = program(self._agent, state, *arguments)
        self._health = health[0] if health else None
        self._state = state._replace(**{name: getattr(self._state, name) for name in unused})
        return np.asarray(actions)[None] if self._alone else np.asarray(actions)

    def _of(self, tree: T, member: int) -> T:
        return tree if self._alone else _take(tree, member)

    def _stack(self, trees: Sequence[T]) -> T:
        return trees[0] if self._alone else jax.tree.map(lambda *leaves: np.stack(leaves), *trees)
