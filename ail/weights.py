"""Read and change weights by name, in any tree of arrays: a Flax module's, or a run's.

A name is a path, such as `critic/cell/hf/kernel`. A pattern is a name, the start of one up to a
slash, or either with the wildcards of a shell. No function changes the tree that it is given.
"""

import difflib
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any, TypeVar

import jax
import numpy as np

from ail.errors import InputError

T = TypeVar("T")

__all__ = ["get", "set", "soft_update", "update_targets"]


def get(weights: Any, pattern: str = "*") -> dict[str, Any]:
    """Return the arrays that match `pattern`, by name."""
    named = {_name(path): leaf for path, leaf in jax.tree.leaves_with_path(weights)}
    return {name: named[name] for name in _matching(named, pattern)}


def set(weights: T, changes: Mapping[str, Any]) -> T:
    """Return `weights` with each pattern's arrays replaced by an array, or filled with a number."""
    old, new = get(weights), {}
    for pattern, value in changes.items():
        if not isinstance(value, jax.Array) and np.asarray(value).dtype.kind not in "biuf":
            raise InputError(f"{pattern} must be set to a number or an array, not {value!r}.")
        for name in _matching(old, pattern):
            if np.ndim(value) and np.shape(value) != np.shape(old[name]):
                raise InputError(
                    f"{name} has shape {np.shape(old[name])}, and cannot be set to an array of "
                    f"shape {np.shape(value)}."
                )
            maker = jax.numpy if isinstance(old[name], jax.Array) else np
            new[name] = maker.full_like(old[name], value)
    return jax.tree.map_with_path(lambda path, leaf: new.get(_name(path), leaf), weights)


def soft_update(target: T, online: Any, tau: float, pattern: str = "*") -> T:
    """Return `target` with each matching array moved to (1 − τ) target + τ online."""
    if isinstance(tau, int | float) and not 0 <= tau <= 1:
        raise InputError(f"tau must be from 0 to 1, not {tau}.")
    old, towards = get(target, pattern), get(online, pattern)
    shapes = ({(name, np.shape(array)) for name, array in side.items()} for side in (old, towards))
    if odd := sorted(next(shapes) ^ next(shapes)):
        raise InputError(
            f"only one of the target and the online weights has {odd[0][0]} of shape {odd[0][1]}. "
            "Give two copies of one network."
        )
    return set(target, {name: (1 - tau) * old[name] + tau * towards[name] for name in old})


def update_targets(weights: T, tau: float, pattern: str = "target_*") -> T:
    """Return a run's weights with each matching `target_X` soft-updated towards its twin, `X`."""
    named, targets = get(weights), get(weights, pattern)
    for name in targets:
        if not name.startswith("target_") or name.removeprefix("target_") not in named:
            raise InputError(f"{name} is no target with a twin. Give a pattern under target_.")
    twins = {name: named[name.removeprefix("target_")] for name in targets}
    return set(weights, soft_update(targets, twins, tau))


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="/")


def _matching(names: Iterable[str], pattern: str) -> list[str]:
    names = list(names)
    forms = pattern, pattern.rstrip("/") + "/*"
    if found := [name for name in names if any(fnmatchcase(name, form) for form in forms)]:
        return found
    nearest = difflib.get_close_matches(pattern, names, n=3, cutoff=0)
    raise InputError(f"no weight is named '{pattern}'. The nearest are: {', '.join(nearest)}.")
