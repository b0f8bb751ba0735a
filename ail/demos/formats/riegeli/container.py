"""Walk a file's chunks and yield their records.

The chunks' HighwayHash checksums are not verified: no portable library computes them.
"""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ail.demos.formats.riegeli.blocks import Cursor, decompress, limited
from ail.demos.formats.riegeli.transposed import decode_transposed

_BLOCK, _BLOCK_HEADER = 2**16, 24
_CHUNK_HEADER = struct.Struct("<8xQ8xc7sQ")  # data size, type, record count, decoded size


def read_records(path: Path) -> Iterator[bytes]:
    """Yield every record of a Riegeli file, holding one chunk in memory at a time."""
    end, start = path.stat().st_size, 0
    with path.open("rb") as file:
        while start < end or not start:
            size, kind, packed_count, decoded_size = _CHUNK_HEADER.unpack(
                _read(file, _CHUNK_HEADER.size)
            )
            if not start and (kind != b"s" or size):
                raise ValueError("it is not a Riegeli file")
            count = limited(int.from_bytes(packed_count, "little"))
            data = _read(file, limited(size))
            start = file.seek(_next_chunk(max(file.tell(), start + count)))
            if start > end:
                raise ValueError("it ends in the middle of a chunk")
            if kind not in b"rt":
                if count:
                    raise ValueError(f"chunk type {kind!r} is unknown")
                continue
            decode = _decode_simple if kind == b"r" else decode_transposed
            records = decode(Cursor(data), count, limited(decoded_size))
            if (len(records), sum(map(len, records))) != (count, decoded_size):
                raise ValueError("a chunk does not hold what its header says")
            yield from records


def _read(file: BinaryIO, size: int) -> bytes:
    """Return the next `size` bytes, less the header at the start of every block."""
    pieces = []
    while size:
        if file.tell() % _BLOCK == 0:
            file.read(_BLOCK_HEADER)
        pieces.append(file.read(min(size, _BLOCK - file.tell() % _BLOCK)))
        if not pieces[-1]:
            raise ValueError("it ends in the middle of a chunk")
        size -= len(pieces[-1])
    return b"".join(pieces)


def _next_chunk(position: int) -> int:
    """Round up to where a chunk may start: not inside a block's header, nor straight after it."""
    within = position % _BLOCK
    return position + (_BLOCK_HEADER + 1 - within if 0 < within <= _BLOCK_HEADER else 0)


def _decode_simple(data: Cursor, count: int, decoded_size: int) -> list[bytes]:
    codec = data.codec()
    sizes = Cursor(decompress(data.take(data.varint()), codec)).varints(count)
    values = Cursor(decompress(data.rest(), codec))
    return [values.take(size) for size in sizes]
