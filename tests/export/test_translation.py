"""Each of JAX's primitives that has a rule, in onnxruntime against JAX itself."""

import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
import pytest
from jax import lax
from onnx import helper

import ail
from ail.export.graph import BATCH, Graph, Tensor, element_type
from ail.export.translation import translate

WEIGHTS = np.random.default_rng(0).normal(size=(5, 3, 2)).astype(np.float32)


def arithmetic(x, n):
    unit, positive = jnp.tanh(x) * 0.9, jnp.abs(x) + 1
    anywhere = jnp.sin, jnp.cos, jnp.sinh, jnp.cosh, jnp.arctan, jnp.arcsinh, jnp.exp, jnp.exp2
    anywhere += jnp.expm1, jnp.floor, jnp.ceil, jnp.sign, jnp.square, jnp.negative, lax.erf
    return (
        [f(x) for f in anywhere],
        [f(unit) for f in (jnp.tan, jnp.arcsin, jnp.arccos, jnp.arctanh, jnp.log1p, lax.erfc)],
        [f(positive) for f in (jnp.sqrt, lax.rsqrt, jnp.log, jnp.arccosh)],
        (x**3, x**0, positive**-2, positive**x, x % -0.7, x // 0.3, lax.clamp(-0.5, x, 0.2)),
        (
            jnp.arctan2(x, x[:, ::-1]),
            jnp.arctan2(n, n[:, ::-1]),
            jnp.round(n / 2),
            lax.round(n / 2),
        ),
        (n % 3, n // 3, n % -4, n**2, abs(n), jnp.clip(n, -1, 2), n & 6, n | 1, n ^ 3, ~n),
        (jnp.int32(3 * x), jnp.isfinite(1 / n), lax.stop_gradient(x), jnp.copy(x)),
    )


def activations(x, n):
    names = "relu", "elu", "leaky_relu", "sigmoid", "swish", "gelu", "softplus", "mish", "softmax"
    names += "log_softmax", "standardize", "hard_tanh"
    return [getattr(jax.nn, name)(x) for name in names], jax.checkpoint(jnp.sin)(x)


def logic(x, n):
    a, b = x > 0, x <= 0.5
    return (
        (a & b, a | b, a ^ b, ~a, n == 1, n != 1, n >= 1, n < 1, a == b, jnp.where(a, b, ~b)),
        (a.any(1), b.all((1, 2)), a.any(), a.sum(2), a.argmax(1), jax.nn.one_hot(n, 3)),
        lax.select_n(n % 3, n, 2 * n, n + 7),
    )


def reductions(x, n):
    return (
        (x.sum(1), x.prod(2), x.max((1, 2)), x.min(1), x.var(2), n.max(1), n.sum(1), x.sum(())),
        (x.argmax(1), x.argmin(2), (n // 4).argmax(1), x.cumsum(1), lax.cumsum(n, 1, reverse=True)),
        (jnp.sort(x, 1), jnp.argsort(n // 4, 1), lax.top_k(x, 2), jnp.median(x, 1)),
    )


def products(x, n):
    return (
        x @ WEIGHTS[0],
        x @ WEIGHTS[0, :, 0],
        x @ x.mT,
        jnp.einsum("bij,ijk->kb", x, WEIGHTS),
        jnp.einsum("bij,ijk->bik", x, WEIGHTS),
        jax.grad(lambda x: (jnp.tanh(x @ WEIGHTS[0]) * x[..., :2]).sum())(x),
    )


def shapes(x, n):
    return (
        (x.reshape(-1, 3), x.reshape(len(x), -1), x.T, x[:, 1::2, None, 0], x[:, ::-1], x[..., :0]),
        (jnp.stack([x, 2 * x], 2), jnp.unstack(x, axis=1), jnp.split(x, [1, 4], 1)),
        (jnp.roll(x, -1, 1), jnp.tile(x, (1, 2, 1)), jnp.repeat(x, 2, 0), jnp.repeat(n, 3, 1)),
        (jnp.pad(x, [(0, 0), (1, 2), (0, 1)], constant_values=3), jnp.arange(len(x))),
        (jnp.broadcast_to(WEIGHTS, (len(x), 5, 3, 2)), jnp.zeros_like(n)),
    )


def indexing(x, n):
    """The indices run past both ends."""
    rows, first = jnp.arange(len(x)), n[:, 0]
    return (
        (x[rows, first], x[rows[:, None], n], jnp.asarray(WEIGHTS)[n], x[:, np.array([3, 0])]),
        (jnp.take_along_axis(x, n[..., None], 1), jnp.take(x, n[0], 2), (x > 0)[rows, first]),
        (jax.vmap(jnp.roll, (0, 0, None))(x, first, 0), x[:, n[0, 0]]),
        jax.vmap(lambda row, start: lax.dynamic_slice_in_dim(row, start, 2))(x, first),
        lax.dynamic_update_slice_in_dim(x, -x[:, :2], n[0, 0], 1),
        (x.at[:, 0].set(1), x.at[rows, first].set(9), x.at[rows, first].set(9, mode="clip")),
        [getattr(x.at[rows[:, None], n], f)(0.5) for f in ("add", "multiply", "max", "min")],
    )


def control(x, n):
    def nested():
        return lax.switch(n[0, 1] % 3, [jnp.sin, jnp.cos, jnp.zeros_like], x), n

    return (
        lax.cond(n[0, 0] > 0, nested, lambda: (x, n + 1)),
        lax.fori_loop(0, 3, lambda step, y: jnp.sin(y + step), x),
        lax.scan(lambda total, row: (total + row, total), x[:, 0], x.swapaxes(0, 1)),
        lax.fori_loop(0, n[0, 0], lambda step, y: y / 2 + x * step, x),
        x + jax.random.normal(jax.random.key(1), x.shape[1:]),
    )


def session_of(function):
    kinds = {"x": ((5, 3), np.float32), "n": ((4,), np.int32)}
    examples = [jax.ShapeDtypeStruct((BATCH, *shape), dtype) for shape, dtype in kinds.values()]
    graph = Graph(Tensor("x"))
    results = translate(graph, function, examples, [*map(Tensor, kinds)])
    outputs = [helper.make_empty_tensor_value_info(graph("Identity", r).name) for r in results]
    inputs = [
        helper.make_tensor_value_info(name, element_type(dtype), ["batch", *shape])
        for name, (shape, dtype) in kinds.items()
    ]
    whole = helper.make_graph(graph.nodes, "test", inputs, outputs, [*graph.constants.values()])
    model = helper.make_model(whole, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    return onnxruntime.InferenceSession(model.SerializeToString())


@pytest.mark.parametrize(
    "function", [arithmetic, activations, logic, reductions, products, shapes, indexing, control]
)
def test_onnxruntime_gives_what_jax_does(function):
    session, generator = session_of(function), np.random.default_rng(0)
    for batch in [1] + [6] * 12:
        x = generator.normal(size=(batch, 5, 3)).astype(np.float32)
        n = generator.integers(-7, 8, (batch, 4), np.int32)
        found, wanted = session.run(None, {"x": x, "n": n}), jax.jit(function)(x, n)
        for given, (path, part) in zip(found, jax.tree.leaves_with_path(wanted), strict=True):
            np.testing.assert_allclose(
                given, np.asarray(part), 1e-5, 1e-5, err_msg=str(path), strict=True
            )


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (lambda x, n: jnp.fft.fft(x).real, "convert_element_type|fft"),
        (lambda x, n: jax.random.uniform(jax.random.key(n[0, 0])), "random_seed"),
        (lambda x, n: lax.pad(x, 0.0, [(0, 0, 0), (0, 0, 1), (0, 0, 0)]), "pad"),
    ],
)
def test_a_primitive_without_a_rule_is_named(function, name):
    with pytest.raises(ail.InputError, match=f"uses JAX's `({name})`"):
        session_of(function)


def test_what_the_result_does_not_need_may_have_no_rule():
    session = session_of(lambda x, n: (jnp.fft.fft(x), n + 1)[1])
    given = {"x": np.zeros((1, 5, 3), np.float32), "n": np.zeros((1, 4), np.int32)}
    assert session.run(None, given)[0].tolist() == [[1] * 4]
