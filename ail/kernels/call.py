"""Calls a kernel from JAX. Under `vmap` it is still one call, which shares out the members."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

Operands = Sequence[jax.Array]
Tangents = Sequence[jax.Array | None]
Derivative = Callable[[Operands, Tangents], tuple[Operands, Tangents]]
"""Gives the results and their tangents from the operands and theirs. None stands for zero."""


_MOST_THREADS = 64  # as in kernels.cc
_WORTH_A_THREAD = 1_000_000  # multiplications, or what takes as long


class Call(NamedTuple):
    """What a kernel is told, and the shapes of what it returns for one member."""

    target: str
    settings: tuple[int, ...]
    results: tuple[tuple[int, ...], ...]
    """Of all the copies."""
    dtype: str = "float32"
    scratch: int = 0
    """Elements of a last buffer, for each thread."""
    in_place: bool = False
    """Whether the results overwrite the last operands."""
    derivative: Derivative | None = None
    """For one member. A kernel on integers needs none."""
    copies: int = 1
    """How often it runs for one member. Each time has operands and results of its own."""
    work: int = 0
    """The multiplications each time, or as many as would take as long."""
    threads: int = 1
    """The most that it may use."""

    def __call__(self, *operands: Any) -> list[jax.Array]:
        """Return the kernel's results."""
        return _call.bind(*operands, call=self, members=(), stacked=(False,) * len(operands))


def of_some(
    function: Callable[..., Any], operands: Operands, chosen: Sequence[int]
) -> tuple[Callable[..., Any], list[jax.Array]]:
    """Return `function` of the operands numbered `chosen` alone, and those operands."""

    def partial(*given: jax.Array) -> Any:
        merged = dict(enumerate(operands)) | dict(zip(chosen, given, strict=True))
        return function(*merged.values())

    return partial, [operands[i] for i in chosen]


def derivative_of(plain: Callable[..., Any]) -> Derivative:
    """Return the derivative that JAX finds for `plain`, which does what a kernel does."""

    def derivative(operands: Operands, tangents: Tangents) -> Any:
        moving = {i: tangent for i, tangent in enumerate(tangents) if tangent is not None}
        return jax.jvp(*of_some(plain, operands, list(moving)), list(moving.values()))

    return derivative


# `members` is () or (count,), the leading shape of the results and of the operands `stacked`.
_call = Primitive("ail_kernel")
_call.multiple_results = True


def _results(*_: Any, call: Call, members: tuple[int, ...], stacked: Any = None) -> list[Any]:
    return [jax.core.ShapedArray(members + shape, np.dtype(call.dtype)) for shape in call.results]


def _threads(call: Call, turns: int) -> tuple[int, int]:
    """Return the threads that share out the kernel's turns, and the threads for each turn."""
    worth = max(1, min(call.threads, _MOST_THREADS, turns * call.work // _WORTH_A_THREAD))
    return min(turns, worth), worth // min(turns, worth)


def _run(
    *operands: Any, call: Call, members: tuple[int, ...], stacked: tuple[bool, ...]
) -> Sequence[jax.Array]:
    results, count = _results(call=call, members=members), len(call.results)
    strides = [
        math.prod(np.shape(x)[1:]) * apart for x, apart in zip(operands, stacked, strict=True)
    ]
    strides += map(math.prod, call.results)
    across, within = _threads(call, math.prod(members) * call.copies)
    plan = math.prod(members), call.copies, across, within, call.scratch
    if call.scratch:
        results.append(jax.core.ShapedArray((across * within * call.scratch,), call.dtype))
        strides.append(0)
    aliases = {len(operands) - count + i: i for i in range(count * call.in_place)}
    return jax.ffi.ffi_call(call.target, results, input_output_aliases=aliases)(
        *operands,
        members=np.array([*plan, *strides], np.int64),
        settings=np.array(call.settings, np.int64),
    )[:count]


def _batch(
    operands: Operands,
    axes: Sequence[int | None],
    *,
    call: Call,
    members: tuple[int, ...],
    stacked: tuple[bool, ...],
) -> tuple[list[jax.Array], list[int]]:
    """Merge the new axis into that of the members. What they all share is not copied."""
    size = next(x.shape[axis] for x, axis in zip(operands, axes, strict=True) if axis is not None)
    leading, merged = (size, *members), (size * math.prod(members),)
    first_overwritten = len(operands) - len(call.results) * call.in_place
    given, varying = list(operands), []
    for i, (x, axis) in enumerate(zip(operands, axes, strict=True)):
        varying.append(axis is not None or stacked[i] or i >= first_overwritten)
        if varying[i]:
            x = batching.bdim_at_front(x, axis, size)
            if members:
                x = x if stacked[i] else jnp.repeat(x[:, None], members[0], 1)
                x = x.reshape(merged + x.shape[2:])
            given[i] = x
    results = _call.bind(*given, call=call, members=merged, stacked=tuple(varying))
    return [x.reshape(leading + x.shape[1:]) for x in results], [0] * len(results)


def _jvp(
    operands: Operands, tangents: Any, *, call: Call, members: tuple[int, ...], stacked: Any
) -> Any:
    derivative, axes = call.derivative, [0 if apart else None for apart in stacked]
    assert derivative is not None
    if members:
        derivative = jax.vmap(derivative, (axes, axes))
    tangents = [None if type(tangent) is ad.Zero else tangent for tangent in tangents]
    results, tangents = derivative(list(operands), tangents)
    return results, [
        ad.Zero(jax.typeof(result)) if tangent is None else tangent
        for result, tangent in zip(results, tangents, strict=True)
    ]


_call.def_abstract_eval(_results)
_call.def_impl(_run)
mlir.register_lowering(_call, mlir.lower_fun(_run), platform="cpu")
batching.primitive_batchers[_call] = _batch
ad.primitive_jvps[_call] = _jvp
