"""A policy network as the JSON that a stored policy describes it by."""

import functools
from typing import Any

from ail.baselines.csil import StationaryPolicy
from ail.networks.chunks import ChunkedPolicy
from ail.networks.flow import FlowPolicy
from ail.networks.policies import (
    CategoricalPolicy,
    CustomPolicy,
    DeterministicPolicy,
    GaussianPolicy,
    NearestPolicy,
    PolicyNetwork,
)
from ail.networks.recurrent import CELLS, LSTM, Cell, Memory, RecurrentPolicy
from ail.settings import plugins
from ail.settings.fields import component, one_of, setting
from ail.settings.tree import apply, dump

POLICIES: dict[str, type[PolicyNetwork]] = {
    "gaussian": GaussianPolicy,
    "categorical": CategoricalPolicy,
    "deterministic": DeterministicPolicy,
    "flow": FlowPolicy,
    "nearest": NearestPolicy,
}
"""By the name that a stored policy gives, so that opening one runs no code of its author's."""


@component
class _MemorySettings:
    cell: Cell = one_of(CELLS, LSTM(), "As the learner's.")
    cell_size: int = setting(1, "As the learner's.", least=1)


@component
class _CustomSettings:
    policy: CustomPolicy = one_of(
        {"stationary": StationaryPolicy}, StationaryPolicy(), "Its class."
    )


@functools.singledispatch
def describe(network: Any) -> dict[str, Any]:
    """Return what `rebuild` makes the same network from, or refuse one that it could not."""
    for name, kind in POLICIES.items():
        if type(network) is kind:
            return {"kind": name, "network": vars(network)}
    plugins.load(type(network), CustomPolicy, "the learner's policy")
    return {"kind": "custom", "network": dump(_CustomSettings(policy=network))}


@describe.register
def _(network: RecurrentPolicy) -> dict[str, Any]:
    memory = _MemorySettings(cell=network.memory.cell, cell_size=network.memory.size)
    return describe(network.head) | {"memory": dump(memory)}


@describe.register
def _(network: ChunkedPolicy) -> dict[str, Any]:
    return describe(network.head) | {"chunk": [network.length, network.action_size]}


def rebuild(description: dict[str, Any]) -> Any:
    """Return the network that `describe` was given."""
    kind, settings = description["kind"], description["network"]
    head: Any
    if kind == "custom":
        head = apply(_CustomSettings(), settings, "learner.").policy
    else:
        head = POLICIES[kind](**settings)
    if "chunk" in description:
        return ChunkedPolicy(head, *description["chunk"])
    if "memory" not in description:
        return head
    memory = apply(_MemorySettings(), description["memory"], "learner.")
    return RecurrentPolicy(head, Memory(memory.cell, memory.cell_size))
