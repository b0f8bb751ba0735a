"""The one order in which dictionaries, tuples and matrices become vectors."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np


def leaves(value: Any) -> list[Any]:
    """Return what `value` nests: a dictionary's parts by sorted key, and a tuple's in order."""
    if isinstance(value, Mapping):
        return [leaf for key in sorted(value, key=str) for leaf in leaves(value[key])]
    if isinstance(value, tuple):
        return [leaf for part in value for leaf in leaves(part)]
    return [value]


def names_of(value: Any, path: tuple[str, ...] = ()) -> list[str]:
    """Return the name of each of those leaves."""
    if not isinstance(value, Mapping | tuple):
        return ["/".join(path)]
    keys = sorted(value, key=str) if isinstance(value, Mapping) else range(len(value))
    return [name for key in keys for name in names_of(value[key], (*path, str(key)))]


def flatten(value: Any, keep: int = 0) -> np.ndarray:
    """Return a copy of `value` with all but its first `keep` axes joined into one."""
    parts = [np.asarray(leaf) for leaf in leaves(value)]
    return np.concatenate(
        [part.reshape(*part.shape[:keep], math.prod(part.shape[keep:])) for part in parts], -1
    )
