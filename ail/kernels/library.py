"""Loads the compiled kernels, checks them against NumPy and gives them to XLA."""

import ctypes
import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from ail.kernels.build import SETS, UnavailableError, built, library_name

_TARGETS = ("forward", "backward", "adam", "track", "derive", "bits")


class Network(NamedTuple):
    """An MLP and its batch, as the kernels are told of them."""

    rows: int
    inputs: int
    width: int
    outputs: int
    depth: int
    norm: bool
    tanh: bool
    """In place of ReLU."""
    bfloat16: bool

    def shapes(self) -> list[tuple[int, ...]]:
        """Return the weights' shapes: of each layer its kernel, bias, and any scale and shift."""
        fan_in = [self.inputs] + [self.width] * self.depth
        vectors = [(self.width,)] * (3 if self.norm else 1)
        hidden = [shape for size in fan_in[:-1] for shape in [(size, self.width), *vectors]]
        return [*hidden, (fan_in[-1], self.outputs), (self.outputs,)]


class Sizes(NamedTuple):
    """The floats that a forward pass records, and those of each pass's scratch."""

    records: int
    forward: int
    backward_to_x: int
    backward: int


class Library(NamedTuple):
    """One build of the kernels, loaded."""

    name: str
    code: ctypes.CDLL

    def target(self, kernel: str) -> str:
        """Return XLA's name for a kernel. It names the build, and so do cached programs."""
        return f"ail-{self.name}-{kernel}"

    def sizes(self, network: Network) -> Sizes:
        """Return the sizes of the buffers whose layout only the kernels know."""
        sizes = (ctypes.c_int64 * len(Sizes._fields))()
        self.code.ail_sizes(_integers(network), sizes)
        return Sizes(*sizes)


@functools.cache
def load(instructions: str) -> Library:
    """Return the kernels for an instruction set, which this processor must have."""
    try:
        path = built(instructions)
        library = Library(library_name(instructions), ctypes.CDLL(str(path)))
    except OSError as error:
        raise UnavailableError(
            f"they could not be stored or loaded ({error}). Set AIL_CACHE to a folder that you "
            "can write to and run programs from"
        ) from None
    if not _is_right(library, SETS[instructions].bfloat16):
        raise UnavailableError(
            f"{path} gives wrong numbers on this processor. Delete it, and name another compiler "
            "in CXX"
        )
    for kernel in _TARGETS:
        capsule = jax.ffi.pycapsule(getattr(library.code, f"ail_{kernel}"))
        jax.ffi.register_ffi_target(library.target(kernel), capsule, platform="cpu")
    return library


def _integers(values: Sequence[int]) -> "ctypes.Array[ctypes.c_int64]":
    return (ctypes.c_int64 * len(values))(*values)


def _is_right(library: Library, bfloat16: bool) -> bool:
    """Check both passes of a small network, since this compiler and processor may be untried.

    Its numbers are small integers, which bfloat16 holds exactly, so there is one right answer.
    """
    network = Network(37, 19, 42, 1, 2, norm=False, tanh=False, bfloat16=bfloat16)
    sizes, random = library.sizes(network), np.random.default_rng(0)
    x, g, *weights = (
        random.integers(-1, 2, shape).astype(np.float32)
        for shape in [(37, 19), (37, 1), *network.shapes()]
    )
    y, *gradients = (np.empty_like(like) for like in (g, x, *weights))
    records, scratch = np.empty((2, max(sizes)), np.float32)
    passes = [x, *weights, y, records, scratch], [g, records, x, *weights, *gradients, scratch]
    for back, buffers in enumerate(passes):
        pointers = (ctypes.c_void_p * len(buffers))(*(buffer.ctypes.data for buffer in buffers))
        library.code.ail_pass(back, _integers([*network, 1, 1]), pointers)

    inputs: list[np.ndarray] = []
    expected: list[np.ndarray] = []
    for kernel, bias in zip(weights[::2], weights[1::2], strict=True):
        inputs.append(np.maximum(x, 0) if inputs else x)
        x = inputs[-1] @ kernel + bias
    for layer in reversed(range(3)):
        expected[:0] = [inputs[layer].T @ g, g.sum(0)]
        g = g @ weights[2 * layer].T * (inputs[layer] > 0 if layer else 1)
    return all(map(np.array_equal, [y, *gradients], [x, g, *expected]))
