"""A step of Adam, or of a target network, as one native call that works in place."""

from typing import Any

import jax
import jax.numpy as jnp
import optax

from ail.kernels.backend import in_force
from ail.kernels.call import Call, derivative_of
from ail.kernels.library import load

_WORK_A_WEIGHT = 30  # writing a number takes as long as so many multiplications in a product


def adam_step(params: Any, gradient: Any, state: Any, rate: Any) -> tuple[Any, Any]:
    """Return the weights and the state after a step of `optax.adam(rate)`."""
    if not _suits(leaves := jax.tree.leaves(params), rate):
        return _plain(params, gradient, state, rate)
    (moments, *rest), count = state, len(leaves)

    def plain(rate: jax.Array, steps: jax.Array, *arrays: jax.Array) -> list[jax.Array]:
        gradient, params, mu, nu = (arrays[i * count : (i + 1) * count] for i in range(4))
        state = optax.ScaleByAdamState(steps - 1, mu, nu), *rest
        params, (moments, *_) = _plain(params, gradient, state, rate)
        return [*params, *moments.mu, *moments.nu]

    call = _over_weights("adam", leaves, 3, plain)
    steps = optax.safe_increment(moments.count)
    arrays, structure = jax.tree.flatten((params, moments.mu, moments.nu))
    arrays = call(jnp.float32(rate), steps, *jax.tree.leaves(gradient), *arrays)
    params, mu, nu = jax.tree.unflatten(structure, arrays)
    return params, (optax.ScaleByAdamState(steps, mu, nu), *rest)


def tracked(params: Any, target: Any, tau: Any) -> Any:
    """Return `target` after it has gone the share `tau` of the way to `params`."""
    leaves, (targets, structure) = jax.tree.leaves(params), jax.tree.flatten(target)
    if not _suits([*leaves, *targets], tau):
        return optax.incremental_update(params, target, tau)

    def plain(tau: jax.Array, *arrays: jax.Array) -> Any:
        return list(optax.incremental_update(arrays[: len(leaves)], arrays[len(leaves) :], tau))

    call = _over_weights("track", leaves, 1, plain)
    return jax.tree.unflatten(structure, call(jnp.float32(tau), *leaves, *targets))


def _suits(leaves: list[Any], rate: Any) -> bool:
    """A lone array, such as SAC's temperature, costs less where XLA fuses it with others."""
    single = all(jnp.result_type(leaf) == jnp.float32 for leaf in leaves)
    native = in_force().instructions is not None
    return native and len(leaves) > 1 and single and not (callable(rate) or jnp.ndim(rate))


def _over_weights(kernel: str, leaves: list[Any], results: int, plain: Any) -> Call:
    return Call(
        load(str(in_force().instructions)).target(kernel),
        (len(leaves), *map(jnp.size, leaves)),
        results * tuple(map(jnp.shape, leaves)),
        in_place=True,
        derivative=derivative_of(plain),
        work=_WORK_A_WEIGHT * results * sum(map(jnp.size, leaves)),
        threads=in_force().threads,
    )


def _plain(params: Any, gradient: Any, state: Any, rate: Any) -> tuple[Any, Any]:
    updates, state = optax.adam(rate).update(gradient, state, params)
    return optax.apply_updates(params, updates), state
