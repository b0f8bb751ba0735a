"""Turn an environment's spaces into vectors, and refuse by name those that cannot be."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ail.data.flatten import leaves
from ail.errors import InputError

_UNBOUNDED = 1e9  # simulators write "no bound" as 1e10, or as the largest float
_NUMERIC = (spaces.Box, spaces.Discrete, spaces.MultiBinary, spaces.MultiDiscrete)


def observation_shapes(space: Any, name: str) -> list[tuple[int, ...]]:
    """Return the shape of each array in an observation, in the order that they are joined."""
    parts = leaves(_unpacked(space))
    for part in parts:
        if not isinstance(part, _NUMERIC):
            raise InputError(
                f"{name} has {type(part).__name__} observations, and ail needs arrays of numbers "
                "of a fixed size. Wrap it so that it gives those."
            )
        if is_image(part.shape or (), part.dtype):
            raise InputError(
                f"{name} observes images of shape {part.shape}, and ail's networks take state "
                "vectors only. Use a version that observes the state, or wrap it in an encoder."
            )
    return [part.shape for part in parts]


def is_image(shape: tuple[int, ...], dtype: Any) -> bool:
    """Whether an array is a picture: bytes in a grid, or a large grid with channels."""
    large = sum(size >= 16 for size in shape) >= 2
    return (len(shape) >= 2 and dtype == np.uint8) or (len(shape) >= 3 and large)


def in_sorted_order(space: Any) -> bool:
    """Whether Gymnasium, which follows a space's own order of keys, flattens it as ail does."""
    if isinstance(space, spaces.Dict):
        keys = list(space.keys())
        return keys == sorted(keys, key=str) and all(map(in_sorted_order, space.values()))
    return all(map(in_sorted_order, space)) if isinstance(space, spaces.Tuple) else True


def action_vector(space: Any, name: str, limit: float | None) -> spaces.Box:
    """Return the space of flat actions, with ±`limit` in place of any bound that is missing."""
    if not isinstance(space, spaces.Box) or space.dtype is None or space.dtype.kind != "f":
        kind = "discrete" if isinstance(space, _NUMERIC) else type(space).__name__
        raise InputError(
            f"{name} has {kind} actions, {space}, and ail's learners need continuous ones in one "
            "Box. Choose another environment, or wrap this one."
        )
    low, high, limit = space.low.ravel(), space.high.ravel(), limit or np.inf
    low = np.where(low <= -_UNBOUNDED, -limit, low).astype(np.float32)
    high = np.where(high >= _UNBOUNDED, limit, high).astype(np.float32)
    if (low > high).any():
        raise InputError(f"no action of {name} lies within ±{limit:g}. Raise action_limit.")
    return spaces.Box(low, high)


def _unpacked(space: Any) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _unpacked(part) for key, part in space.items()}
    return tuple(map(_unpacked, space)) if isinstance(space, spaces.Tuple) else space
