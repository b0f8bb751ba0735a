"""An MLP as one native call, and its gradient as another."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp

from ail.kernels.backend import in_force
from ail.kernels.call import Call, Operands, Tangents, derivative_of, of_some
from ail.kernels.library import Library, Network, load
from ail.kernels.linear import linear

Hook = Callable[[jax.Array, int], jax.Array]


def native_mlp(
    params: Mapping[str, Any],
    x: jax.Array,
    hidden: Hook | None,
    depth: int,
    width: int,
    outputs: int,
    activation: str,
    layer_norm: bool,
) -> jax.Array | None:
    """Return what `MLP` would, or None if no kernels are in force or they lack what it takes."""
    backend = in_force()
    if backend.instructions is None or activation not in ("relu", "tanh"):
        return None
    # A lone row is most likely one of many under vmap, which XLA makes into one product.
    if jnp.ndim(x) < 2 or 0 in (x.size, depth, width, outputs):
        return None
    rows, flags = math.prod(x.shape[:-1]), (activation == "tanh", backend.precision == "bfloat16")
    network = Network(rows, x.shape[-1], width, outputs, depth, layer_norm, *flags)
    weights = [params.get(layer, {}).get(name) for layer, name in _names(network)]
    if [getattr(w, "shape", None) for w in weights] != network.shapes():
        return None
    if any(array.dtype != jnp.float32 for array in (x, *weights)):
        return None

    if hidden is not None:
        # The hook sees the real activations, since it may keep them. XLA drops what is not used.
        changed = []

        def watched(h: jax.Array, layer: int) -> jax.Array:
            passed_on = hidden(h, layer)
            changed.append(passed_on is not h)
            return passed_on

        y = _plain(network, x, *weights, hidden=watched)
        if any(changed):
            return y
    forward = _forward(load(backend.instructions), network, backend.threads)
    (y,) = forward(x.reshape(rows, -1), *weights)
    return y.reshape(*x.shape[:-1], outputs)


def _names(network: Network) -> list[tuple[str, str]]:
    """Return where Flax keeps each weight, in the kernels' order."""
    names = []
    for layer in range(network.depth):
        names += [(f"hidden_{layer}", "kernel"), (f"hidden_{layer}", "bias")]
        names += [(f"norm_{layer}", "scale"), (f"norm_{layer}", "bias")] * network.norm
    return [*names, ("output", "kernel"), ("output", "bias")]


def _plain(
    network: Network, x: jax.Array, *weights: jax.Array, hidden: Hook = lambda h, layer: h
) -> jax.Array:
    """Return in plain JAX what the kernels compute."""
    take = iter(weights).__next__
    for layer in range(network.depth):
        x = x @ take() + take()
        if network.norm:
            x = jax.nn.standardize(x, epsilon=1e-6) * take() + take()
        x = hidden(jnp.tanh(x) if network.tanh else jax.nn.relu(x), layer)
    return x @ take() + take()


@functools.cache
def _forward(library: Library, network: Network, threads: int) -> Call:
    """Return the network as a call on x and the weights.

    Its derivative also records the activations, which spare the backward kernel a forward pass.
    """
    sizes, y_shape = library.sizes(network), (network.rows, network.outputs)
    plain = derivative_of(functools.partial(_plain, network))

    def derivative(operands: Operands, tangents: Tangents) -> Any:
        y, records = recording(*operands)
        moving = {i: tangent for i, tangent in enumerate(tangents) if tangent is not None}

        def push(records: jax.Array, *given: jax.Array) -> Any:
            moved = dict(zip(moving, given[len(operands) :], strict=True))
            return plain(given[: len(operands)], [*map(moved.get, range(len(operands)))])[1]

        def pull(*given: jax.Array) -> list[jax.Array]:
            backward = _backward(library, network, of_x=0 in moving, of_weights=any(moving))
            found = backward._replace(work=call.work * (1 + any(moving)), threads=threads)(*given)
            return [found[i if 0 in moving else i - 1] for i in moving]

        return [y], [linear(push, pull, (records, *operands), [*moving.values()], y)]

    def second_derivative(operands: Operands, tangents: Tangents) -> Any:
        # The records need no tangent, since the derivatives of their readers start again from x.
        return recording(*operands), [plain(operands, tangents)[1], None]

    call = Call(library.target("forward"), (*network, False), (y_shape,), scratch=sizes.forward)
    call = call._replace(work=network.rows * sum(map(math.prod, network.shapes())), threads=threads)
    recording = call._replace(
        settings=(*network, True), results=(y_shape, (sizes.records,)), derivative=second_derivative
    )
    return call._replace(derivative=derivative)


@functools.cache
def _backward(library: Library, network: Network, *, of_x: bool, of_weights: bool) -> Call:
    """Return the gradients wanted, as a call on y's cotangent, the records, x and the weights."""
    shapes, sizes = [(network.rows, network.inputs), *network.shapes()], library.sizes(network)
    wanted = range(0 if of_x else 1, len(shapes) if of_weights else 1)

    def plain(cotangent: jax.Array, records: jax.Array, *operands: jax.Array) -> list[jax.Array]:
        function, values = of_some(functools.partial(_plain, network), operands, wanted)
        return list(jax.vjp(function, *values)[1](cotangent))

    return Call(
        library.target("backward"),
        (*network, of_x, of_weights),
        tuple(shapes[i] for i in wanted),
        scratch=sizes.backward if of_weights else sizes.backward_to_x,
        derivative=derivative_of(plain),
    )
