"""Between pytrees on the device and the named arrays that files hold."""

from collections.abc import Mapping
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

T = TypeVar("T")


def _name(path: Any) -> str:
    name = jax.tree_util.keystr(path, simple=True, separator="/")
    return name.replace("scales/actions/", "scales/action_")  # as checkpoints name the codec's


def is_key(leaf: Any) -> bool:
    """Return whether a leaf is a typed random key, which NumPy cannot hold."""
    return hasattr(leaf, "dtype") and jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _numbers(leaf: Any) -> Any:
    return jax.random.key_data(leaf) if is_key(leaf) else leaf


def _typed(like: Any, numbers: Any) -> Any:
    if not is_key(like):
        return numbers
    return jax.random.wrap_key_data(numbers, impl=jax.random.key_impl(like))


def to_named(tree: Any) -> dict[str, np.ndarray]:
    """Return each leaf of `tree` under its path, such as `policy/hidden_0/kernel`."""
    leaves = jax.tree.leaves_with_path(tree)
    return {_name(path): np.asarray(_numbers(leaf)) for path, leaf in leaves}


def from_named(like: T, arrays: Mapping[str, np.ndarray]) -> T:
    """Return a tree with the structure of `like` and the leaves of `arrays`."""
    return jax.tree.map_with_path(lambda path, leaf: _typed(leaf, arrays[_name(path)]), like)


def with_key_types_of(like: T, tree: T) -> T:
    """Return `tree` with each random key of the type that it has in `like`.

    The native kernels' keys give the same numbers as JAX's, but a loop cannot swap the two.
    """
    return jax.tree.map(
        lambda old, new: _typed(old, _numbers(new)) if is_key(old) else new, like, tree
    )
