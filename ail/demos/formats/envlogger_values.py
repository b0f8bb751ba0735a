"""Decode the protobuf messages in which EnvLogger stores tuples of NumPy values."""

from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_SCALAR = -438  # the one size in a scalar's shape
# A `Values` message holds one field: a list of numbers, or a string of big-endian ones.
_LISTS = {
    1: ("FLOAT", np.float32),
    2: ("DOUBLE", np.float64),
    3: ("INT32", np.int32),
    4: ("INT64", np.int64),
    5: ("UINT32", np.uint32),
    6: ("UINT64", np.uint64),
    7: ("BOOL", np.bool_),
}
_STRINGS = {11: ">i1", 12: ">i2", 13: ">u1", 14: ">u2", 15: ">f4"}
_PYTHON_INT = 10


def _message_classes() -> tuple[Any, Any]:
    """Declare the part of EnvLogger's schema that holds numbers. The rest is skipped unread."""
    schema = {
        "Data": {1: ("datum", "Datum"), 2: ("list", "Items"), 3: ("tuple", "Items")},
        "Items": {1: ("items", "Data*")},
        "Datum": {1: ("shape", "Shape"), 2: ("values", "Values")},
        "Shape": {2: ("dimensions", "Dimension*")},
        "Dimension": {1: ("size", "INT64")},
        "Values": {
            **{number: (f"field{number}", f"{kind}*") for number, (kind, _) in _LISTS.items()},
            **{number: (f"field{number}", "BYTES") for number in _STRINGS},
            _PYTHON_INT: ("integers", "BYTES*"),
        },
    }
    file = descriptor_pb2.FileDescriptorProto(name="envlogger.proto", syntax="proto3")
    for name, fields in schema.items():
        message = file.message_type.add(name=name)
        for number, (field_name, kind) in fields.items():
            field = message.field.add(name=field_name, number=number)
            field.label = field.LABEL_REPEATED if kind.endswith("*") else field.LABEL_OPTIONAL
            if (kind := kind.rstrip("*")) in schema:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    data, datum = (pool.FindMessageTypeByName(name) for name in ("Data", "Datum"))
    return message_factory.GetMessageClass(data), message_factory.GetMessageClass(datum)


Data, Datum = _message_classes()


def items(data: Any) -> Any:
    """Return the members of a tuple or a list."""
    return data.tuple.items or data.list.items


def to_array(datum: Any, name: str) -> np.ndarray:
    """Return the numbers in a `Datum`, with their shape and type."""
    fields = datum.values.ListFields()
    if len(fields) != 1:
        raise ValueError(f"a step's {name} is not an array of numbers")
    ((field, values),) = fields
    if field.number in _STRINGS:
        array = np.frombuffer(values, _STRINGS[field.number])
        array = array.astype(array.dtype.newbyteorder("="))
    elif field.number in _LISTS:
        array = np.array(values, _LISTS[field.number][1])
    else:
        array = np.array([int.from_bytes(value, "big", signed=True) for value in values])
    return array.reshape([d.size for d in datum.shape.dimensions if d.size != _SCALAR])
