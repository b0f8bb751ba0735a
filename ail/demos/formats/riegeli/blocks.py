"""Varints and compressed blocks, read with every length checked."""

import pyarrow as pa

MAX_LENGTH = 256 * 2**20
"""The most that any length or count in a file may be. EnvLogger's chunks hold 1 MiB."""

_CODECS = {b"\0": None, b"b": "brotli", b"z": "zstd", b"s": "snappy"}


def limited(length: int) -> int:
    """Return `length`, or refuse it before any memory is set aside for it."""
    if length > MAX_LENGTH:
        raise ValueError(f"a length of {length:,} is past the limit of {MAX_LENGTH:,}")
    return length


class Cursor:
    """Reads bytes from front to back."""

    def __init__(self, content: bytes) -> None:
        self._content, self._at = content, 0

    def take(self, size: int) -> bytes:
        """Return the next `size` bytes."""
        start, self._at = self._at, self._at + size
        if self._at > len(self._content):
            raise ValueError("a field runs past the end of its block")
        return self._content[start : self._at]

    def rest(self) -> bytes:
        """Return all that is left."""
        return self.take(len(self._content) - self._at)

    def varint(self) -> int:
        """Return the next variable-length integer."""
        value = 0
        for shift in range(0, 70, 7):
            (byte,) = self.take(1)
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise ValueError("a varint is too long")

    def varints(self, count: int) -> list[int]:
        """Return the next `count` of them."""
        return [self.varint() for _ in range(limited(count))]

    def codec(self) -> str | None:
        """Return the compression that the next byte names."""
        return _CODECS[self.take(1)]


def to_varint(value: int) -> bytes:
    """Encode a variable-length integer."""
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*encoded, value])


def decompress(block: bytes, codec: str | None) -> bytes:
    """Return the content of a block, which starts with that content's size if it is compressed."""
    if codec is None:
        return block
    cursor = Cursor(block)
    size, packed = limited(cursor.varint()), cursor.rest()
    # Arrow's one-call interface does not say how much it wrote, so the size is checked apart.
    if codec == "snappy":
        content = pa.decompress(packed, size, codec, asbytes=True)[: Cursor(packed).varint()]
    else:
        content = pa.input_stream(pa.py_buffer(packed), compression=codec).read(size + 1)
    if len(content) != size:
        raise ValueError(f"a {codec} block is not of its stated size")
    return content
