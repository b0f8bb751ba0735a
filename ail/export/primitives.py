"""ONNX's form of each of JAX's primitives that computes with arrays.

A rule takes the graph, the traced equation and its operands, and returns the result or results.
"""

import functools
import math
import string
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from ail.export.graph import Graph, Value

Rule = Callable[..., Any]


def _operator(name: str, **attributes: Any) -> Rule:
    return lambda g, _, *operands: g(name, *operands, **attributes)


def _logical(name: str) -> Rule:
    return lambda g, e, *xs: g(name if _result(e).dtype == np.bool_ else f"Bitwise{name}", *xs)


def _result(equation: Any) -> Any:
    return equation.outvars[0].aval


def _shape(equation: Any, operand: int = 0) -> tuple[int, ...]:
    return equation.invars[operand].aval.shape


def _number(equation: Any, value: float) -> np.ndarray:
    return np.array(value, equation.invars[0].aval.dtype)


def _axes(axes: Sequence[int]) -> np.ndarray:
    return np.array(axes, np.int64)


def _reduce(name: str) -> Rule:
    def rule(g: Graph, e: Any, x: Value) -> Value:
        dtype = _result(e).dtype
        x = g.cast(x, np.int32) if dtype == np.bool_ else x
        reduced = g(name, x, _axes(e.params["axes"]), keepdims=0, noop_with_empty_axes=1)
        return g.cast(reduced, dtype)

    return rule


def _place_of(name: str) -> Rule:
    def rule(g: Graph, e: Any, x: Value) -> Value:
        x = g.cast(x, np.int32) if e.invars[0].aval.dtype == np.bool_ else x
        return g.cast(g(name, x, axis=e.params["axes"][0], keepdims=0), _result(e).dtype)

    return rule


def _integer_pow(g: Graph, e: Any, x: Value) -> Value:
    power, one = e.params["y"], g("Expand", _number(e, 1), g("Shape", x))
    product = functools.reduce(functools.partial(g, "Mul"), [x] * abs(power) or [one])
    return product if power >= 0 else g("Reciprocal", product)


def _round(g: Graph, e: Any, x: Value) -> Value:
    if e.params["rounding_method"] == jax.lax.RoundingMethod.TO_NEAREST_EVEN:
        return g("Round", x)
    return g("Mul", g("Sign", x), g("Floor", g("Add", g("Abs", x), _number(e, 0.5))))


def _atan2(g: Graph, e: Any, y: Value, x: Value) -> Value:
    zero, pi = _number(e, 0), _number(e, math.pi)
    angle = g("Where", g("Equal", y, zero), zero, g("Atan", g("Div", y, g("Abs", x))))
    mirrored = g("Sub", g("Where", g("Less", y, zero), -pi, pi), angle)
    return g("Where", g("Less", x, zero), mirrored, angle)


def _select_n(g: Graph, e: Any, which: Value, *cases: Value) -> Value:
    which, chosen = g.cast(which, np.int32), cases[0]
    for number, case in enumerate(cases[1:], 1):
        chosen = g.where(g("Equal", which, np.int32(number)), case, chosen, _result(e).dtype)
    return chosen


def _dot_general(g: Graph, e: Any, x: Value, y: Value) -> Value:
    (x_summed, y_summed), (x_batch, y_batch) = e.params["dimension_numbers"]
    x_rank, y_rank = len(_shape(e)), len(_shape(e, 1))
    x, y = (g.cast(operand, _result(e).dtype) for operand in (x, y))
    if (tuple(x_summed), tuple(y_summed), y_rank) == ((x_rank - 1,), (0,), 2) and not x_batch:
        return g("MatMul", x, y)
    left, right = [*string.ascii_lowercase[:x_rank]], [*string.ascii_lowercase[x_rank:][:y_rank]]
    for own, other in zip((*y_summed, *y_batch), (*x_summed, *x_batch), strict=True):
        right[own] = left[other]
    kept = [left[axis] for axis in x_batch]
    kept += [letter for letter in left + right if (letter in left) != (letter in right)]
    return g("Einsum", x, y, equation="{},{}->{}".format(*map("".join, (left, right, kept))))


def _transposed(g: Graph, x: Value, order: Sequence[int] | None) -> Value:
    return g("Transpose", x, perm=[*map(int, order)]) if order else x


def _slice(g: Graph, e: Any, x: Value) -> Value:
    starts, limits = (g.sizes(e.params[name]) for name in ("start_indices", "limit_indices"))
    axes = range(len(_shape(e)))
    return g("Slice", x, starts, limits, _axes(axes), _axes(e.params["strides"] or [1] * len(axes)))


def _rev(g: Graph, e: Any, x: Value) -> Value:
    axes = _axes(e.params["dimensions"])
    last, past_first = np.full_like(axes, -1), np.full_like(axes, -(2**62))
    return g("Slice", x, last, past_first, axes, last)


def _split(g: Graph, e: Any, x: Value) -> list[Value]:
    sizes = g.sizes(e.params["sizes"])
    return g.several("Split", len(e.outvars), x, sizes, axis=int(e.params["axis"]))


def _stack(g: Graph, e: Any, *parts: Value) -> Value:
    axis = int(e.params["axis"])
    return g("Concat", *(g("Unsqueeze", part, _axes([axis])) for part in parts), axis=axis)


def _unstack(g: Graph, e: Any, x: Value) -> list[Value]:
    return [g("Gather", x, np.int64(n), axis=int(e.params["axis"])) for n in range(len(e.outvars))]


def _pad(g: Graph, e: Any, x: Value, filler: Value) -> Value:
    before, after, between = zip(*e.params["padding_config"], strict=True)
    if any(between):
        raise NotImplementedError
    return g("Pad", x, _axes(before + after), filler)


def _sort(g: Graph, e: Any, *operands: Value) -> list[Value]:
    if e.params["num_keys"] > 1:
        raise NotImplementedError
    axis = e.params["dimension"]
    _, order = g.several("TopK", 2, operands[0], g.sizes([_shape(e)[axis]]), axis=axis, largest=0)
    return [g("GatherElements", operand, order, axis=axis) for operand in operands]


def _top_k(g: Graph, e: Any, x: Value) -> list[Value]:
    best, places = g.several("TopK", 2, x, _axes([e.params["k"]]), axis=e.params["axis"])
    return [best, g.cast(places, e.outvars[1].aval.dtype)]


def _places(
    g: Graph,
    operand: Sequence[int],
    window: Sequence[int],
    starts: Mapping[int, Value],
    axes: Mapping[int, int],
    shape: Sequence[int],
) -> tuple[Value, Value]:
    """Return where in `operand` each element of `shape` lies, and if its window fitted unmoved.

    On each axis of `operand`, that is the window's start, plus the element's own place on the axis
    of `shape` that `axes` gives. Either may be absent.
    """
    columns = []
    fits: Value = np.True_
    for axis, size in enumerate(operand):
        place = g.iota(shape, axes[axis]) if axis in axes else np.int64(0)
        if axis in starts:
            last = g.reshape(g("Sub", g.sizes([size]), g.sizes([window[axis]])), ())
            start = g.cast(starts[axis], np.int64)
            moved = g("Clip", start, np.int64(0), last)
            place, fits = g("Add", place, moved), g("And", fits, g("Equal", start, moved))
        columns.append(g("Unsqueeze", g("Expand", place, g.sizes(shape)), _axes([-1])))
    return g("Concat", *columns, axis=-1), fits


def _indexed(
    g: Graph, e: Any, indices: Value, numbers: Sequence[Any], shape: Sequence[int]
) -> tuple[Value, Value]:
    """Return `_places` for a gather or a scatter, given its dimension numbers."""
    offsets, dropped, started, batched, of_indices = numbers
    operand, (*index_shape, _) = _shape(e), _shape(e, 1)
    index_axes = [axis for axis in range(len(shape)) if axis not in offsets]
    kept = [axis for axis in range(len(operand)) if axis not in (*dropped, *batched)]
    axes = dict(zip(kept, offsets, strict=True))
    window = [shape[axes[axis]] if axis in axes else 1 for axis in range(len(operand))]
    axes |= {axis: index_axes[own] for axis, own in zip(batched, of_indices, strict=True)}
    starts = {
        axis: g.broadcast(
            g("Gather", indices, np.int64(n), axis=-1), index_shape, index_axes, shape
        )
        for n, axis in enumerate(started)
    }
    return _places(g, operand, window, starts, axes, shape)


def _gather(g: Graph, e: Any, x: Value, indices: Value) -> Value:
    result = _result(e)
    places, fits = _indexed(g, e, indices, e.params["dimension_numbers"], result.shape)
    taken = g("GatherND", x, places)
    if e.params["mode"] != jax.lax.GatherScatterMode.FILL_OR_DROP:
        return taken
    return g.where(fits, taken, np.array(e.params["fill_value"], result.dtype), result.dtype)


def _scatter(reduction: str) -> Rule:
    def rule(g: Graph, e: Any, x: Value, indices: Value, updates: Value) -> Value:
        places, fits = _indexed(g, e, indices, e.params["dimension_numbers"], _shape(e, 2))
        zero, one, rows = _axes([0]), _axes([1]), g.sizes(_shape(e)[:1])
        if e.params["mode"] != jax.lax.GatherScatterMode.CLIP:  # the others go to a spare row
            spare = g.sizes([_shape(e)[0], *[0] * (len(_shape(e)) - 1)])
            places = g("Where", g("Unsqueeze", fits, -one), places, spare)
        longer = g("Concat", x, g("Slice", x, zero, one), axis=0)
        return g("Slice", g("ScatterND", longer, places, updates, reduction=reduction), zero, rows)

    return rule


def _window(g: Graph, e: Any, starts: Sequence[Value], shape: Sequence[int]) -> Value:
    axes = {axis: axis for axis in range(len(shape))}
    return _places(g, _shape(e), shape, dict(enumerate(starts)), axes, shape)[0]


_ALIKE = (
    *("Abs", "Add", "Ceil", "Div", "Erf", "Exp", "Floor", "Log", "Max", "Min", "Mul", "Neg", "Pow"),
    *("Sign", "Sqrt", "Sub", "Sin", "Cos", "Tan", "Asin", "Acos", "Atan"),
    *("Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh"),
)

RULES: dict[str, Rule] = {
    **{name.lower(): _operator(name) for name in _ALIKE},
    **{name.lower(): _logical(name) for name in ("And", "Or", "Xor", "Not")},
    **{f"reduce_{n.lower()}": _reduce(f"Reduce{n}") for n in ("Sum", "Prod", "Max", "Min")},
    **{f"scatter-{name}": _scatter(name) for name in ("add", "mul", "max", "min")},
    **dict.fromkeys(["copy", "stop_gradient", "name"], _operator("Identity")),
    "add_any": _operator("Add"),
    "logistic": _operator("Sigmoid"),
    "rem": _operator("Mod", fmod=1),
    "eq": _operator("Equal"),
    "lt": _operator("Less"),
    "le": _operator("LessOrEqual"),
    "gt": _operator("Greater"),
    "ge": _operator("GreaterOrEqual"),
    "ne": lambda g, e, x, y: g("Not", g("Equal", x, y)),
    "is_finite": lambda g, e, x: g("Less", g("Abs", x), _number(e, math.inf)),
    "square": lambda g, e, x: g("Mul", x, x),
    "one_minus_square": lambda g, e, x: g("Sub", _number(e, 1), g("Mul", x, x)),
    "rsqrt": lambda g, e, x: g("Reciprocal", g("Sqrt", x)),
    "exp2": lambda g, e, x: g("Pow", _number(e, 2), x),
    "expm1": lambda g, e, x: g("Sub", g("Exp", x), _number(e, 1)),
    "log1p": lambda g, e, x: g("Log", g("Add", x, _number(e, 1))),
    "erfc": lambda g, e, x: g("Sub", _number(e, 1), g("Erf", x)),
    "clamp": lambda g, e, low, x, high: g("Min", g("Max", x, low), high),
    "integer_pow": _integer_pow,
    "round": _round,
    "atan2": _atan2,
    "select_n": _select_n,
    "convert_element_type": lambda g, e, x: g.cast(x, _result(e).dtype),
    "dot_general": _dot_general,
    "reduce_or": _reduce("ReduceMax"),
    "reduce_and": _reduce("ReduceMin"),
    "argmax": _place_of("ArgMax"),
    "argmin": _place_of("ArgMin"),
    "cumsum": lambda g, e, x: g(
        "CumSum", x, np.int64(e.params["axis"]), reverse=int(e.params["reverse"])
    ),
    "sort": _sort,
    "top_k": _top_k,
    "iota": lambda g, e: g.cast(g.iota(_result(e).shape, e.params["dimension"]), _result(e).dtype),
    "broadcast_in_dim": lambda g, e, x: g.broadcast(
        x, _shape(e), e.params["broadcast_dimensions"], _result(e).shape
    ),
    "reshape": lambda g, e, x: g.reshape(
        _transposed(g, x, e.params["dimensions"]), _result(e).shape
    ),
    "squeeze": lambda g, e, x: g.reshape(x, _result(e).shape),
    "transpose": lambda g, e, x: _transposed(g, x, e.params["permutation"]),
    "concatenate": lambda g, e, *parts: g("Concat", *parts, axis=int(e.params["dimension"])),
    "tile": lambda g, e, x: g("Tile", x, g.sizes(e.params["reps"])),
    "stack": _stack,
    "unstack": _unstack,
    "split": _split,
    "slice": _slice,
    "rev": _rev,
    "pad": _pad,
    "gather": _gather,
    "scatter": _scatter("none"),
    "dynamic_slice": lambda g, e, x, *starts: g(
        "GatherND", x, _window(g, e, starts, _result(e).shape)
    ),
    "dynamic_update_slice": lambda g, e, x, new, *starts: g(
        "ScatterND", x, _window(g, e, starts, _shape(e, 1)), new
    ),
}
"""By the primitive's name. A rule raises `NotImplementedError` for a form that it lacks."""
