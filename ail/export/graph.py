"""Build an ONNX graph, node by node, whose batch may have any size."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

BATCH = 100_003
"""The size of the batch while JAX traces. It is prime, so an axis that grows with the batch shows
as a multiple of it. JAX's symbolic sizes would do too, but `len(x)` fails on them."""


@dataclasses.dataclass(frozen=True)
class Tensor:
    """The name of a value that is known only when the graph runs."""

    name: str


Value = Any
"""A `Tensor`, or a constant that NumPy can make an array of."""


def element_type(dtype: Any) -> int:
    """Return ONNX's number for a NumPy type."""
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def grows(size: int) -> bool:
    """Whether an axis that was traced at this size grows with the batch."""
    return size > 0 and size % BATCH == 0


class Graph:
    """Call it with an operator's name, its inputs and its attributes to add a node."""

    def __init__(self, batched: Tensor) -> None:
        """The first axis of the input `batched` is the batch."""
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[tuple[Any, ...], onnx.TensorProto] = {}
        self._numbers = itertools.count()
        self._batch = self("Shape", batched, end=1)

    def __call__(self, operator: str, *inputs: Value, **attributes: Any) -> Tensor:
        """Return the node's one output."""
        return self.several(operator, 1, *inputs, **attributes)[0]

    def several(self, operator: str, count: int, *inputs: Value, **attributes: Any) -> list[Tensor]:
        """Add a node with `count` outputs."""
        outputs = [self.fresh() for _ in range(count)]
        names = [self._name(value) for value in inputs], [output.name for output in outputs]
        self.nodes.append(helper.make_node(operator, *names, **attributes))
        return outputs

    def fresh(self) -> Tensor:
        """Return a name that nothing has yet."""
        return Tensor(f"_{next(self._numbers)}")

    def name_as(self, name: str, value: Value) -> None:
        """Give a value the name of an output."""
        self.nodes.append(helper.make_node("Identity", [self._name(value)], [name]))

    def cast(self, value: Value, dtype: Any) -> Tensor:
        """Return a value in another type."""
        return self("Cast", value, to=element_type(dtype))

    def sizes(self, traced: Sequence[int]) -> Value:
        """Return what sizes come to for the batch that the graph is given."""
        sizes, growing = np.array(traced, np.int64), np.array([*map(grows, traced)], bool)
        if not growing.any():
            return sizes
        return self("Add", self("Mul", self._batch, sizes // BATCH * growing), sizes * ~growing)

    def reshape(self, value: Value, shape: Sequence[int]) -> Tensor:
        """Return a value in a traced shape."""
        return self("Reshape", value, self.sizes(shape), allowzero=1)

    def broadcast(
        self, value: Value, shape: Sequence[int], axes: Sequence[int], to: Sequence[int]
    ) -> Tensor:
        """Return a value of `shape` in the shape `to`, of which its own axes become `axes`."""
        own = dict(zip(axes, shape, strict=True))
        spaced = self.reshape(value, [own.get(axis, 1) for axis in range(len(to))])
        return self("Expand", spaced, self.sizes(to))

    def iota(self, shape: Sequence[int], axis: int) -> Tensor:
        """Return each element's place along one axis, in int64."""
        stop = self.reshape(self.sizes([shape[axis]]), ())
        places = self("Range", np.int64(0), stop, np.int64(1))
        return self.broadcast(places, [shape[axis]], [axis], shape)

    def where(self, condition: Value, yes: Value, no: Value, dtype: Any) -> Tensor:
        """Choose between values of a type. onnxruntime's `Where` takes no booleans to choose."""
        if dtype != np.bool_:
            return self("Where", condition, yes, no)
        return self("Or", self("And", condition, yes), self("And", self("Not", condition), no))

    @contextlib.contextmanager
    def nested(self) -> Iterator[list[onnx.NodeProto]]:
        """Put the nodes that are added inside in a list of their own, for a branch or a loop."""
        outer, self.nodes = self.nodes, []
        yield self.nodes
        self.nodes = outer

    def _name(self, value: Value) -> str:
        if isinstance(value, Tensor):
            return value.name
        array = np.asarray(value)
        if (key := (array.dtype, array.shape, array.tobytes())) not in self.constants:
            self.constants[key] = numpy_helper.from_array(array, self.fresh().name)
        return self.constants[key].name
