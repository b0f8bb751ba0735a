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
    like: Sequence[jax.Array],
) -> list[jax.Array]:
    """Return `apply(*fixed, *tangents)`, which is linear in `tangents` and shaped `like`.

    A gradient never runs or traces `apply`: it calls `transpose(*cotangents, *fixed)`, which
    returns the cotangent of each of `tangents`.
    """
    shapes = tuple(each.shape for each in like)
    return _linear.bind(
        *fixed, *tangents, apply=apply, transpose=transpose, fixed=len(fixed), shapes=shapes
    )


_linear = Primitive("ail_linear")
_linear.multiple_results = True


def _apply(*operands: jax.Array, apply: Function, **_: Any) -> Any:
    return apply(*operands)


def _jvp(primals: Any, tangents: Any, *, apply: Function, **_: Any) -> Any:
    return jax.jvp(apply, tuple(primals), tuple(map(ad.instantiate_zeros, tangents)))


def _transpose(cotangents: Any, *operands: Any, transpose: Function, fixed: int, **_: Any) -> Any:
    found = transpose(*map(ad.instantiate_zeros, cotangents), *operands[:fixed])
    wanted = map(ad.is_undefined_primal, operands[fixed:])
    return [None] * fixed + [x if keep else None for x, keep in zip(found, wanted, strict=True)]


def _batch(
    operands: Sequence[jax.Array],
    axes: Sequence[int | None],
    *,
    apply: Function,
    transpose: Function,
    fixed: int,
    shapes: tuple[tuple[int, ...], ...],
) -> tuple[list[jax.Array], list[int]]:
    size = next(x.shape[axis] for x, axis in zip(operands, axes, strict=True) if axis is not None)

    def transpose_each(*given: jax.Array) -> list[jax.Array]:
        found = jax.vmap(transpose, (*[0] * len(shapes), *axes[:fixed]))(*given)
        return [
            x.sum(0) if axis is None else jnp.moveaxis(x, 0, axis)
            for x, axis in zip(found, axes[fixed:], strict=True)
        ]

    each, batched = jax.vmap(apply, tuple(axes)), tuple((size, *shape) for shape in shapes)
    return _linear.bind(
        *operands, apply=each, transpose=transpose_each, fixed=fixed, shapes=batched
    ), [0] * len(shapes)


_linear.def_abstract_eval(
    lambda *_, shapes, **__: [jax.core.ShapedArray(shape, jnp.float32) for shape in shapes]
)
_linear.def_impl(_apply)
mlir.register_lowering(_linear, mlir.lower_fun(_apply))
ad.primitive_jvps[_linear] = _jvp
ad.primitive_transposes[_linear] = _transpose
batching.primitive_batchers[_linear] = _batch
