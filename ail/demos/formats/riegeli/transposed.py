"""Decode a transposed chunk.

Its writer took protobuf records apart and stored each field's values together. A state machine,
stored with them, puts the records back together from the last byte to the first.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from ail.demos.formats.riegeli.blocks import Cursor, decompress, limited, to_varint

# Tags below 4 are no protobuf field's. A submessage's end has the wire type that protobuf skips.
_NOTHING, _RAW_RECORD, _SUBMESSAGE_START, _RECORD_START = range(4)
_VARINT, _FIXED_64, _DELIMITED, _GROUP_START, _GROUP_END, _FIXED_32, _SUBMESSAGE_END = range(7)
_FIXED_SIZES = {_FIXED_64: 8, _FIXED_32: 4}
_MAX_DEPTH = 1000
_INLINE = 10  # a varint's subtype from here on is its value; below, its size less one


class _State(NamedTuple):
    tag: int
    prefix: bytes
    """The field's tag as it is written out, and its value if that is inline."""
    size: int
    """Of the value in `buffer`, where that is fixed."""
    buffer: Cursor | None


def decode_transposed(data: Cursor, count: int, decoded_size: int) -> list[bytes]:
    """Return the chunk's `count` records, which come to `decoded_size` bytes."""
    codec = data.codec()
    header = Cursor(decompress(data.take(data.varint()), codec))
    bucket_count, buffer_count = header.varints(2)
    bucket_sizes, buffer_sizes = header.varints(bucket_count), header.varints(buffer_count)
    buckets = bytearray()
    for size in bucket_sizes:
        buckets += decompress(data.take(size), codec)
        limited(len(buckets))
    joined = Cursor(bytes(buckets))
    buffers = [Cursor(joined.take(size)) for size in buffer_sizes]

    state_count = header.varint()
    tags, successors = header.varints(state_count), header.varints(state_count)
    states = _read_states(tags, header, buffers)
    path = _walk(header.varint(), successors, decompress(data.rest(), codec))
    return _assemble((states[number] for number in path), buffers, count, decoded_size)


def _read_states(tags: list[int], header: Cursor, buffers: list[Cursor]) -> list[_State]:
    subtypes = iter(header.take(sum(tag >= 8 and tag & 7 == _VARINT for tag in tags)))

    def state(tag: int) -> _State:
        wire, prefix = tag & 7, to_varint(tag)
        if tag <= _RECORD_START:
            return _State(tag, b"", 0, buffers[header.varint()] if tag == _RAW_RECORD else None)
        if tag < 8 or wire > _SUBMESSAGE_END:
            raise ValueError(f"tag {tag} is not valid")
        if wire == _SUBMESSAGE_END:
            return _State(tag, to_varint(tag - _SUBMESSAGE_END + _DELIMITED), 0, None)
        if wire in (_GROUP_START, _GROUP_END):
            return _State(tag, prefix, 0, None)
        if wire != _VARINT:
            return _State(tag, prefix, _FIXED_SIZES.get(wire, 0), buffers[header.varint()])
        if (subtype := next(subtypes)) >= _INLINE:
            return _State(tag, prefix + bytes([subtype - _INLINE]), 0, None)
        return _State(tag, prefix, subtype + 1, buffers[header.varint()])

    return [state(tag) for tag in tags]


def _walk(state: int, successors: list[int], transitions: bytes) -> Iterator[int]:
    """Yield the states in the order that they are visited.

    A successor of `len(successors)` or more is an implicit move. Any other move is explicit: a
    byte adds its top six bits to the successor, and its low two count further moves that add 0.
    """
    total = len(successors)
    offsets = itertools.chain.from_iterable([byte >> 2] + [0] * (byte & 3) for byte in transitions)
    implicit_run = 0
    while True:
        if state >= total or implicit_run > total:
            raise ValueError("the state machine leaves its states or never ends")
        yield state
        if successors[state] >= total:
            state, implicit_run = successors[state] - total, implicit_run + 1
        elif (offset := next(offsets, None)) is not None:
            state, implicit_run = successors[state] + offset, 0
        else:
            return


def _assemble(
    path: Iterator[_State], buffers: list[Cursor], count: int, decoded_size: int
) -> list[bytes]:
    records: list[bytes] = []
    pieces: list[bytes] = []  # of the record in hand, last first
    submessages: list[tuple[bytes, int]] = []  # each open one's tag, and `written` at its end
    written = 0
    for tag, piece, size, buffer in path:
        if tag == _SUBMESSAGE_START:
            prefix, end = submessages.pop()
            piece = prefix + to_varint(written - end)
        elif tag & 7 == _SUBMESSAGE_END:
            submessages.append((piece, written))
            if len(submessages) > _MAX_DEPTH:
                raise ValueError("submessages nest too deep")
            continue
        elif buffer is not None:
            piece += _value(tag, size, buffer, lengths=buffers[-1])
        written += len(piece)
        if piece:
            pieces.append(piece)
        if tag in (_RAW_RECORD, _RECORD_START):
            if submessages:
                raise ValueError("a submessage has no start")
            records.append(b"".join(reversed(pieces)))
            pieces.clear()
        if written > decoded_size or len(records) > count:
            raise ValueError("a chunk holds more than its header says")
    return records[::-1]


def _value(tag: int, size: int, buffer: Cursor, lengths: Cursor) -> bytes:
    if tag == _RAW_RECORD:
        return buffer.take(lengths.varint())
    if tag & 7 == _DELIMITED:
        size = buffer.varint()
        return to_varint(size) + buffer.take(size)
    value = buffer.take(size)
    if tag & 7 == _VARINT:  # stored without its continuation bits
        return bytes(byte | 0x80 for byte in value[:-1]) + value[-1:]
    return value
