"""Translate a JAX function to ONNX: calls are inlined, and what is constant is worked out now."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import onnx
from onnx import helper

from ail.errors import InputError
from ail.export.graph import BATCH, Graph, Tensor, Value, element_type, grows
from ail.export.primitives import RULES, Rule

_CALLS = {"jit", "closed_call", "custom_jvp_call", "custom_vjp_call", "remat2", "checkpoint"}


def translate(
    graph: Graph, function: Callable[..., Any], examples: Sequence[Any], inputs: Sequence[Value]
) -> list[Value]:
    """Add a function of `inputs` to `graph`, and return the leaves of its result.

    `examples` have the inputs' types and shapes, with `BATCH` as the size of the batch.
    """
    with jax.disable_jit():  # which unrolls every loop whose length is known
        traced = jax.make_jaxpr(function)(*examples)
    return _inline(graph, traced, inputs)


def _inline(graph: Graph, closed: Any, inputs: Sequence[Value]) -> list[Value]:
    jaxpr, constants = getattr(closed, "jaxpr", closed), getattr(closed, "consts", ())
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *inputs], strict=True))

    def read(variable: Any) -> Value:
        if hasattr(variable, "val"):  # a literal
            return np.asarray(variable.val, variable.aval.dtype)
        return values[variable]

    for equation in _needed(jaxpr):
        results = _apply(graph, equation, [*map(read, equation.invars)])
        results = results if equation.primitive.multiple_results else [results]
        values.update(zip(equation.outvars, results, strict=True))
    return [*map(read, jaxpr.outvars)]


def _needed(jaxpr: Any) -> list[Any]:
    """Return the equations that the result depends on."""
    wanted, needed = set(map(id, jaxpr.outvars)), []
    for equation in reversed(jaxpr.eqns):
        if not wanted.isdisjoint(map(id, equation.outvars)):
            wanted.update(map(id, equation.invars))
            needed.append(equation)
    return needed[::-1]


def _apply(graph: Graph, equation: Any, operands: list[Value]) -> Any:
    name, params = equation.primitive.name, equation.params
    if name in _CALLS:
        return _inline(graph, params.get("jaxpr") or params["call_jaxpr"], operands)
    sizes = (size for result in equation.outvars for size in result.aval.shape)
    if not any(isinstance(operand, Tensor) for operand in operands) and not any(map(grows, sizes)):
        return equation.primitive.bind(*operands, **params)
    with contextlib.suppress(NotImplementedError):
        if rule := RULES.get(name) or _CONTROL.get(name):
            return rule(graph, equation, *operands)
    given = ", ".join(operand.aval.str_short() for operand in equation.invars)
    raise InputError(
        f"this policy uses JAX's `{name}` on {given.replace(str(BATCH), 'batch')}, which ail "
        "cannot write in ONNX. See in docs/export.md what a policy may use."
    )


def _cond(graph: Graph, equation: Any, index: Value, *operands: Value, first: int = 0) -> Any:
    """Choose among the branches from `first` on."""
    branches, kinds = equation.params["branches"], [result.aval for result in equation.outvars]
    if first == len(branches) - 1:
        return _inline(graph, branches[first], operands)
    return graph.several(
        "If",
        len(kinds),
        graph("Equal", index, np.int32(first)),
        then_branch=_body(graph, [], kinds, lambda: _inline(graph, branches[first], operands)),
        else_branch=_body(
            graph, [], kinds, lambda: _cond(graph, equation, index, *operands, first=first + 1)
        ),
    )


def _while(graph: Graph, equation: Any, *operands: Value) -> list[Tensor]:
    params, kinds = equation.params, [result.aval for result in equation.outvars]
    tested, start = operands[: params["cond_nconsts"]], operands[-len(kinds) :]
    used = operands[len(tested) : -len(kinds)]

    def goes_on(carried: Sequence[Value]) -> Value:
        return _inline(graph, params["cond_jaxpr"], [*tested, *carried])[0]

    def step(count: Tensor, going: Tensor, *carried: Tensor) -> list[Value]:
        new = _inline(graph, params["body_jaxpr"], [*used, *carried])
        return [goes_on(new), *new]

    body = _body(graph, [np.int64(0), np.True_, *kinds], [np.True_, *kinds], step)
    return graph.several("Loop", len(kinds), np.int64(2**62), goes_on(start), *start, body=body)


_CONTROL: dict[str, Rule] = {"cond": _cond, "while": _while}


def _body(
    graph: Graph, takes: Sequence[Any], gives: Sequence[Any], build: Callable[..., list[Value]]
) -> onnx.GraphProto:
    """Return a branch or a loop's body, whose inputs and outputs have those types and shapes."""

    def declare(tensors: Sequence[Tensor], kinds: Sequence[Any]) -> list[onnx.ValueInfoProto]:
        return [
            helper.make_tensor_value_info(
                tensor.name, element_type(kind.dtype), [None if grows(n) else n for n in kind.shape]
            )
            for tensor, kind in zip(tensors, kinds, strict=True)
        ]

    inputs = [graph.fresh() for _ in takes]
    with graph.nested() as nodes:
        outputs = [graph("Identity", value) for value in build(*inputs)]
    name = graph.fresh().name
    return helper.make_graph(nodes, name, declare(inputs, takes), declare(outputs, gives))
