"""The one place that compiles training, and that gives it a population axis.

Agents that differ only in their seeds and traced settings run as one vmapped program. No number
passes between its members, so one that diverges leaves the others as they would have been.
"""

import functools
import platform
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np

from ail.agent.device import computing_on
from ail.agent.health import Health
from ail.agent.step import OF_PRETRAINING, Agent, Due, State
from ail.data.step import Step
from ail.networks.mlp import Params

T = TypeVar("T")

# XLA would share out a loop among the cores by the size of its inputs, all of replay included, and
# that changes its rounding. A result would then depend on the cores and on replay's length.
_SHARING_OUT = "cpu-parallel-task-assigner"
_UNSHARED = {"xla_disable_hlo_passes": _SHARING_OUT}
# On a CPU, reusing buffers keeps an update in the cache, and XLA uses AVX-512 only when asked.
_CPU_TUNING = {
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
    "xla_cpu_copy_insertion_use_region_analysis": True,
    "xla_cpu_prefer_vector_width": 512,
}
if platform.machine().lower() in ("x86_64", "amd64"):
    # This leaves products to oneDNN, which at our sizes is faster there than XLA's default.
    _CPU_TUNING["xla_cpu_experimental_ynn_fusion_type"] = "LIBRARY_FUSION_TYPE_REDUCE"
# Beside the kernels, XLA is left with sums over a batch, which are too small to split in two.
_BESIDE_KERNELS = {"xla_disable_hlo_passes": f"{_SHARING_OUT},tree_reduction_rewriter"}
_RUN_ONCE = {"xla_backend_optimization_level": 0}  # optimising it would take longer than running it


def _pack(step: Step, observation: np.ndarray) -> np.ndarray:
    """Join what the host hands over into one array, since each array passed costs time."""
    wide = step.observation, step.next_observation, observation, step.action
    narrow = step.reward, step.fell, step.ended, step.taken
    return np.concatenate([*wide, *(column[:, None] for column in narrow)], 1, dtype=np.float32)


def _unpacked(method: Any) -> Any:
    """Return a method of `Agent` that takes a step, an observation and a `Due` packed."""

    def call(agent: Agent, *arguments: Any) -> Any:
        *first, packed, counters = arguments
        size = agent.replay_shape[2]
        seen, later, observation, action = jnp.split(packed[:, :-4], size * np.arange(1, 4), 1)
        step = Step(*cast(Any, (seen, action, packed[:, -4], later, *(packed[:, -3:].T > 0))))
        return method(agent, *first, step, observation, Due(*counters))

    return functools.wraps(method)(call)


def _learn(agent: Agent, state: State, counters: jax.Array) -> tuple[State, Health]:
    return agent.learn(state, Due(*counters))


@functools.lru_cache(64)
def _compile(structure: Any, *, alone: bool, native: bool) -> SimpleNamespace:
    """Return the programs for agents of one `structure`, which take such an agent's leaves.

    Counters have no population axis, so that loops and branches on them stay what they are.
    """

    def program(method: Any, axes: tuple[int | None, ...], **options: Any) -> Any:
        def call(leaves: list[jax.Array], *arguments: Any) -> Any:
            agent = structure.unflatten(leaves)
            with computing_on(agent.backend):
                return (method if alone else jax.vmap(method, axes))(agent, *arguments)

        call.__name__ = method.__name__
        options["compiler_options"] = _UNSHARED | options.get("compiler_options", {})
        return jax.jit(call, **options)

    tuning = _CPU_TUNING | (_BESIDE_KERNELS if native else {})
    training: dict[str, Any] = {"donate_argnums": 1, "compiler_options": tuning}
    return SimpleNamespace(
        init=program(Agent.init, (0,), compiler_options=_RUN_ONCE),
        act=program(Agent.act, (0, 0, 0, 0, None), donate_argnums=1, compiler_options=_RUN_ONCE),
        pretrain=program(Agent.pretrain, (0, 0, None, None), donate_argnums=1),
        collect=program(_unpacked(Agent.collect), (0, 0, 0, 0, None), donate_argnums=1),
        advance=program(_unpacked(Agent.advance), (0, 0, 0, None), **training),
        learn=program(_learn, (0, 0, None), **training),
        weights=program(Agent.weights, (0, 0), compiler_options=_RUN_ONCE),
    )


_take = jax.jit(lambda tree, member: jax.tree.map(lambda leaf: leaf[member], tree))
_put = jax.jit(
    lambda tree, member, part: jax.tree.map(lambda leaf, new: leaf.at[member].set(new), tree, part),
    donate_argnums=0,
)


class Population:
    """The agents' states on the device. A population of one has no extra axis."""

    def __init__(self, agents: Sequence[Agent]) -> None:
        self._alone = len(agents) == 1
        stacked = agents[0] if self._alone else jax.tree.map(lambda *x: np.stack(x), *agents)
        # Taking an agent apart on every call would take as long as a small policy does.
        self._agent, structure = jax.tree.flatten(jax.device_put(stacked))
        native = agents[0].backend.kernels == "native"
        self._programs = _compile(structure, alone=self._alone, native=native)
        self._state: State = self._programs.init(self._agent)
        self._resting = [*OF_PRETRAINING, "learner", "tally", "inverse_model"]
        self._resting += ["reward"] * (not agents[0].reward.collects)
        """The fields of the state that only updates use."""
        self._pending: Health | None = None
        """Of updates that the device may still be at work on."""
        self._culprits: list[str | None] = [None] * len(agents)
        self.broken = np.zeros(len(agents), bool)
        """Which members' updates are known to have made a value that is not finite."""

    def pretrain(self, first: int, last: int) -> None:
        """Run pretraining steps `first` to `last`, exclusive."""
        self._state = self._programs.pretrain(self._agent, self._state, first, last)
        jax.block_until_ready(self._state)

    def first_actions(self, observation: np.ndarray) -> np.ndarray:
        """Return each member's actions at step 0."""
        policy = self._state.learner.policy.params
        return self._call(self._programs.act, self._resting, policy, self._split(observation), 0)

    def advance(self, step: Step, observation: np.ndarray, due: Due, lag: int = 0) -> np.ndarray:
        """Store the members' steps, make the updates that are due, and return the next actions.

        With a `lag` of 1 it acts first, and returns while the device makes the updates.
        """
        packed, counters = self._split(_pack(step, observation)), np.array(due, np.int32)
        if lag or due.first == due.last:
            policy = self._state.learner.policy.params
            actions = self._call(self._programs.collect, self._resting, policy, packed, counters)
        else:
            actions = self._call(self._programs.advance, OF_PRETRAINING, packed, counters)
        self._settle()  # the actions have waited for any updates, so this does not
        if lag and due.first != due.last:
            (self._pending,) = self._run(self._programs.learn, OF_PRETRAINING, counters)
        return actions

    def first_non_finite(self, member: int) -> str | None:
        """Name what first stopped being finite in a member's updates, if anything has."""
        self._settle()
        return self._culprits[member]

    def weights(self, member: int) -> dict[str, Params]:
        """Return a member's networks by name."""
        return self._of(self._programs.weights(self._agent, self._state), member)

    def read(self, member: int, part: Callable[[State], T]) -> T:
        """Return a part of a member's state. It is valid until the population next trains."""
        return self._of(part(self._state), member)

    def write(self, member: int, **fields: Any) -> None:
        """Replace fields of a member's state."""
        if "learner" in fields:
            self._settle()
            self._culprits[member], self.broken[member] = None, False
        if not self._alone:
            fields = _put({name: getattr(self._state, name) for name in fields}, member, fields)
        # The old values go first, since replay may fill the device.
        self._state = self._state._replace(**dict.fromkeys(fields, cast(Any, None)))
        self._state = self._state._replace(**jax.device_put(fields))

    def _call(self, program: Any, unused: list[str], *arguments: Any) -> np.ndarray:
        """Run a program that acts, and wait for its actions."""
        actions, *health = self._run(program, unused, *arguments)
        self._pending = health[0] if health else self._pending
        return np.asarray(actions)[None] if self._alone else np.asarray(actions)

    def _run(self, program: Any, unused: list[str], *arguments: Any) -> list[Any]:
        """Start a program on the state. Each array passed costs time, so `unused` fields stay."""
        state = self._state._replace(**dict.fromkeys(unused, cast(Any, None)))
        state, *outputs = program(self._agent, state, *arguments)
        self._state = state._replace(**{name: getattr(self._state, name) for name in unused})
        return outputs

    def _settle(self) -> None:
        if self._pending is not None:
            health, self._pending = self._pending, None
            firsts = np.asarray(health.first).reshape(-1)
            for member in np.flatnonzero((firsts >= 0) & ~self.broken):
                self._culprits[member], self.broken[member] = health.names[firsts[member]], True

    def _of(self, tree: T, member: int) -> T:
        return tree if self._alone else _take(tree, member)

    def _split(self, rows: np.ndarray) -> np.ndarray:
        """Give the rows of all the members, one after another, a population axis."""
        return rows if self._alone else rows.reshape(len(self.broken), -1, rows.shape[1])
