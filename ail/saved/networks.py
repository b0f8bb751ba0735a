"""A policy network as the JSON that a stored policy describes it by."""

from typing import Any

from ail.baselines.csil import StationaryPolicy
from ail.networks.policies import POLICIES, CustomPolicy
from ail.networks.recurrent import CELLS, LSTM, Cell, Memory, RecurrentPolicy
from ail.settings.fields import component, one_of, setting
from ail.settings.tree import apply, dump


@component
class _MemorySettings:
    cell: Cell = one_of(CELLS, LSTM(), "As the learner's.")
    cell_size: int = setting(1, "As the learner's.", least=1)


@component
class _CustomSettings:
    policy: CustomPolicy = one_of(
        {"stationary": StationaryPolicy}, StationaryPolicy(), "Its class."
    )


def describe(network: Any) -> dict[str, Any]:
    """Return what `rebuild` makes the same network from."""
    if isinstance(network, RecurrentPolicy):
        memory = _MemorySettings(cell=network.memory.cell, cell_size=network.memory.size)
        return describe(network.head) | {"memory": dump(memory)}
    if isinstance(network, CustomPolicy):
        return {"kind": "custom", "network": dump(_CustomSettings(policy=network))}
    kind = next(name for name, kind in POLICIES.items() if type(network) is kind)
    return {"kind": kind, "network": network._asdict()}


def rebuild(description: dict[str, Any]) -> Any:
    """Return the network that `describe` was given."""
    kind, settings = description.get("kind", "gaussian"), description["network"]
    head: Any
    if kind == "custom":
        head = apply(_CustomSettings(), settings, "learner.").policy
    else:
        head = POLICIES[kind](**settings)
    if "memory" not in description:
        return head
    memory = apply(_MemorySettings(), description["memory"], "learner.")
    return RecurrentPolicy(head, Memory(memory.cell, memory.cell_size))
