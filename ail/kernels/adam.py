"""A step of Adam over all of a network's weights, as one native call that works in place."""

from typing import Any

import jax
import jax.numpy as jnp
import optax

from ail.kernels.backend import in_force
from ail.kernels.call import Call, derivative_of
from ail.kernels.library import load

_WORK_A_WEIGHT = 100  # a step on one takes as long as so many multiplications in a product


def adam_step(params: Any, gradient: Any, state: Any, rate: Any) -> tuple[Any, Any]:
    """Return the weights and the state after a step of `optax.adam(rate)`."""
    instructions, leaves = in_force().instructions, jax.tree.leaves(params)
    single = all(jnp.result_type(leaf) == jnp.float32 for leaf in leaves)
    # A lone array, such as SAC's temperature, costs less where XLA fuses it with its neighbours.
    if instructions is None or len(leaves) < 2 or not single or callable(rate) or jnp.ndim(rate):
        return _plain(params, gradient, state, rate)
    (moments, *rest), count = state, len(leaves)

    def plain(rate: jax.Array, steps: jax.Array, *arrays: jax.Array) -> list[jax.Array]:
        gradient, params, mu, nu = (arrays[i * count : (i + 1) * count] for i in range(4))
        state = optax.ScaleByAdamState(steps - 1, mu, nu), *rest
        params, (moments, *_) = _plain(params, gradient, state, rate)
        return [*params, *moments.mu, *moments.nu]

    call = Call(
        load(instructions).target("adam"),
        (count, *map(jnp.size, leaves)),
        3 * tuple(map(jnp.shape, leaves)),
        in_place=True,
        derivative=derivative_of(plain),
        work=_WORK_A_WEIGHT * sum(map(jnp.size, leaves)),
        threads=in_force().threads,
    )
    steps = optax.safe_increment(moments.count)
    arrays, structure = jax.tree.flatten((params, moments.mu, moments.nu))
    arrays = call(jnp.float32(rate), steps, *jax.tree.leaves(gradient), *arrays)
    params, mu, nu = jax.tree.unflatten(structure, arrays)
    return params, (optax.ScaleByAdamState(steps, mu, nu), *rest)


def _plain(params: Any, gradient: Any, state: Any, rate: Any) -> tuple[Any, Any]:
    updates, state = optax.adam(rate).update(gradient, state, params)
    return optax.apply_updates(params, updates), state
