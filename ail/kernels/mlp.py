"""An MLP, or twin MLPs, as one native call, and its gradient as another."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from ail.kernels.backend import in_force
from ail.kernels.call import Call, Operands, Tangents, derivative_of, of_some
from ail.kernels.library import Library, Network, load
from ail.kernels.linear import linear

Hook = Callable[[jax.Array, int], jax.Array]


def native_mlps(
    twins: Sequence[Mapping[str, Any]],
    x: jax.Array,
    hidden: Hook | None,
    depth: int,
    width: int,
    outputs: int,
    activation: str,
    layer_norm: bool,
) -> list[jax.Array] | None:
    """Return what `MLP` would with each set of weights, or None if no kernels in force can."""
    backend = in_force()
    if backend.instructions is None or activation not in ("relu", "tanh"):
        return None
    # A lone row is most likely one of many under vmap, which XLA makes into one product.
    if jnp.ndim(x) < 2 or 0 in (x.size, depth, width, outputs):
        return None
    rows, flags = math.prod(x.shape[:-1]), (activation == "tanh", backend.precision == "bfloat16")
    network = Network(rows, x.shape[-1], width, outputs, depth, layer_norm, *flags)
    weights = [each.get(layer, {}).get(name) for each in twins for layer, name in _names(network)]
    if [getattr(w, "shape", None) for w in weights] != network.shapes() * len(twins):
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

        plain = [_plain(network, x, *each, hidden=watched) for each in _split(weights, len(twins))]
        if any(changed):
            return plain
    forward = _forward(load(backend.instructions), network, len(twins), backend.threads)
    operands = _joined((x.reshape(rows, -1), *each) for each in _split(weights, len(twins)))
    return [y.reshape(*x.shape[:-1], outputs) for y in forward(*operands)]


def _split(arrays: Sequence[Any], copies: int) -> list[Sequence[Any]]:
    size = len(arrays) // copies
    return [arrays[copy * size : (copy + 1) * size] for copy in range(copies)]


def _joined(parts: Iterable[Sequence[Any]]) -> list[Any]:
    return [array for part in parts for array in part]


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
def _forward(library: Library, network: Network, copies: int, threads: int) -> Call:
    """Return the networks as a call on x and the weights of each.

    Its derivative also records the activations, which spare the backward kernel a forward pass.
    """
    sizes, y_shape = library.sizes(network), (network.rows, network.outputs)
    each = 1 + len(network.shapes())
    plain = derivative_of(lambda *all_: [_plain(network, *one) for one in _split(all_, copies)])

    def derivative(operands: Operands, tangents: Tangents) -> Any:
        results, count = recording(*operands), len(operands)
        moving = {i: tangent for i, tangent in enumerate(tangents) if tangent is not None}
        places = [i % each for i in moving]
        wanted = range(0 if 0 in places else 1, each if any(places) else 1)

        def push(*given: jax.Array) -> Any:
            moved = dict(zip(moving, given[copies + count :], strict=True))
            return plain(given[copies : copies + count], [*map(moved.get, range(count))])[1]

        def pull(*given: jax.Array) -> list[jax.Array]:
            parts = enumerate(_split(given[2 * copies :], copies))
            ordered = _joined((given[copy], given[copies + copy], *own) for copy, own in parts)
            found = _split(_backward(library, network, wanted, copies, threads)(*ordered), copies)
            return [found[i // each][i % each - wanted.start] for i in moving]

        ys, records = results[::2], results[1::2]
        return ys, linear(push, pull, (*records, *operands), [*moving.values()], ys)

    def second_derivative(operands: Operands, tangents: Tangents) -> Any:
        # The records need no tangent, since the derivatives of their readers start again from x.
        return recording(*operands), _joined((y, None) for y in plain(operands, tangents)[1])

    call = Call(library.target("forward"), (*network, False), (y_shape,) * copies)
    call = call._replace(scratch=sizes.forward, copies=copies, work=_work(network), threads=threads)
    recording = call._replace(
        settings=(*network, True),
        results=(y_shape, (sizes.records,)) * copies,
        derivative=second_derivative,
    )
    return call._replace(derivative=derivative)


@functools.cache
def _backward(library: Library, network: Network, wanted: range, copies: int, threads: int) -> Call:
    """Return some gradients, as a call on each one's cotangent of y, records, x and weights."""
    shapes, sizes = [(network.rows, network.inputs), *network.shapes()], library.sizes(network)
    of_x, of_weights = 0 in wanted, 1 in wanted

    def plain(cotangent: jax.Array, records: jax.Array, *operands: jax.Array) -> list[jax.Array]:
        function, values = of_some(functools.partial(_plain, network), operands, wanted)
        return list(jax.vjp(function, *values)[1](cotangent))

    return Call(
        library.target("backward"),
        (*network, of_x, of_weights),
        tuple(shapes[i] for i in wanted) * copies,
        scratch=sizes.backward if of_weights else sizes.backward_to_x,
        derivative=derivative_of(lambda *all_: _joined(plain(*x) for x in _split(all_, copies))),
        copies=copies,
        work=_work(network) * (1 + of_weights),
        threads=threads,
    )


def _work(network: Network) -> int:
    return network.rows * sum(map(math.prod, network.shapes()))
