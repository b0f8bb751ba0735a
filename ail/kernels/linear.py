"""A linear map with a transpose of its own, which is how a gradient reaches the backward kernel.

`jax.custom_vjp` would do that too, but it forbids forward mode.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

Function = Callable[..., Any]


def linear(
    apply: Function,
    transpose: Function,
    fixed: Sequence[jax.Array],
    tangents: Sequence[jax.Array],
    like: jax.Array,
) -> jax.Array:
    """Return `apply(*fixed, *tangents)`, which is linear in `tangents` and shaped `like`.

    A gradient never runs or traces `apply`: it calls `transpose(cotangent, *fixed)`, which
    returns the cotangent of each of `tangents`.
    """
    return _linear.bind(
        *fixed, *tangents, apply=apply, transpose=transpose, fixed=len(fixed), shape=like.shape
    )


_linear = Primitive("ail_linear")


def _apply(*operands: jax.Array, apply: Function, **_: Any) -> jax.Array:
    return apply(*operands)


def _jvp(primals: Any, tangents: Any, *, apply: Function, **_: Any) -> Any:
    return jax.jvp(apply, tuple(primals), tuple(map(ad.instantiate_zeros, tangents)))


def _transpose(cotangent: Any, *operands: Any, transpose: Function, fixed: int, **_: Any) -> Any:
    found = transpose(ad.instantiate_zeros(cotangent), *operands[:fixed])
    wanted = map(ad.is_undefined_primal, operands[fixed:])
    return [None] * fixed + [x if keep else None for x, keep in zip(found, wanted, strict=True)]


def _batch(
    operands: Sequence[jax.Array],
    axes: Sequence[int | None],
    *,
    apply: Function,
    transpose: Function,
    fixed: int,
    shape: tuple[int, ...],
) -> tuple[jax.Array, int]:
    size = next(x.shape[axis] for x, axis in zip(operands, axes, strict=True) if axis is not None)

    def transpose_each(*given: jax.Array) -> list[jax.Array]:
        found = jax.vmap(transpose, (0, *axes[:fixed]))(*given)
        return [
            x.sum(0) if axis is None else jnp.moveaxis(x, 0, axis)
            for x, axis in zip(found, axes[fixed:], strict=True)
        ]

    each = jax.vmap(apply, tuple(axes))
    return _linear.bind(
        *operands, apply=each, transpose=transpose_each, fixed=fixed, shape=(size, *shape)
    ), 0


_linear.def_abstract_eval(lambda *_, shape, **__: jax.core.ShapedArray(shape, jnp.float32))
_linear.def_impl(_apply)
mlir.register_lowering(_linear, mlir.lower_fun(_apply, multiple_results=False))
ad.primitive_jvps[_linear] = _jvp
ad.primitive_transposes[_linear] = _transpose
batching.primitive_batchers[_linear] = _batch
