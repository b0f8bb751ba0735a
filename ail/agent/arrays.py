"""Between pytrees on the device and the named arrays that files hold."""

from collections.abc import Mapping
from typing import Any, TypeVar

import jax
import numpy as np

T = TypeVar("T")


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="/")


def to_named(tree: Any) -> dict[str, np.ndarray]:
    """Return each leaf of `tree` under its path, such as `policy/hidden_0/kernel`."""
    return {_name(path): np.asarray(leaf) for path, leaf in jax.tree.leaves_with_path(tree)}


def from_named(like: T, arrays: Mapping[str, np.ndarray]) -> T:
    """Return a tree with the structure of `like` and the leaves of `arrays`."""
    return jax.tree.map_with_path(lambda path, _: arrays[_name(path)], like)
