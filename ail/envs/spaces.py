"""Turn an environment's spaces into vectors, and refuse by name those that cannot be."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ail.data.action_range import range_of
from ail.data.units import narrowed
from ail.errors import InputError

_UNBOUNDED = 1e9  # simulators write "no bound" as 1e10, or as the largest float
_EXACT = 2**24  # float32, in which replay holds actions, has every integer up to this
_MOST_VALUES = 100_000
DISCRETE = (spaces.Discrete, spaces.MultiBinary, spaces.MultiDiscrete)
_NUMERIC = (spaces.Box, *DISCRETE)


def observation_parts(space: Any, name: str) -> dict[str, Any]:
    """Return the space of each array in an observation, in the order that they are joined."""
    parts = _named(space, ())
    for part in parts.values():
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
    return parts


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


def action_vector(space: Any, name: str, limit: float | None) -> spaces.Space[Any]:
    """Return a discrete space as it is, or a flat `Box` with ±`limit` for any missing bound."""
    if isinstance(space, DISCRETE):
        values = range_of(space)
        if max(-values.low.min(), values.high.max()) > _EXACT or sum(values.nvec) > _MOST_VALUES:
            raise InputError(
                f"{name} has the actions {space}, and ail takes at most {_MOST_VALUES:,} values, "
                f"within ±{_EXACT:,}. Wrap it so that it takes fewer or smaller ones."
            )
        return space
    if not isinstance(space, spaces.Box) or space.dtype is None or space.dtype.kind != "f":
        kind = "integer Box" if isinstance(space, spaces.Box) else type(space).__name__
        raise InputError(
            f"{name} has {kind} actions, {space}, and ail's learners need one Box of floats, a "
            "Discrete or a MultiDiscrete. Choose another environment, or wrap this one."
        )
    low, high, limit = space.low.ravel(), space.high.ravel(), limit or np.inf
    low = np.where(low <= -_UNBOUNDED, -limit, low)
    high = np.where(high >= _UNBOUNDED, limit, high)
    if (low > high).any():
        raise InputError(f"no action of {name} lies within ±{limit:g}. Raise action_limit.")
    with np.errstate(invalid="ignore"):  # an infinite bound has no spread
        low, high = narrowed(np.array([low, high]))
    return spaces.Box(low, high, dtype=low.dtype)


def _named(space: Any, path: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return {"/".join(path): space}
    keys: Any = (
        sorted(space.keys(), key=str) if isinstance(space, spaces.Dict) else range(len(space))
    )
    return {k: v for key in keys for k, v in _named(space[key], (*path, str(key))).items()}
