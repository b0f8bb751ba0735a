"""Split a TFRecord file into its records, which TFDS can do only with TensorFlow."""

import struct
from collections.abc import Iterator
from pathlib import Path

import google_crc32c


def read_records(path: Path) -> Iterator[bytes]:
    """Yield each record. Raises `ValueError` where the file is cut short or fails a checksum."""
    left = path.stat().st_size
    with path.open("rb") as file:

        def checked(size: int) -> bytes:
            nonlocal left
            left -= size + 4
            if left < 0:
                raise ValueError("it ends in the middle of a record")
            content = file.read(size)
            if file.read(4) != _masked_crc(content):
                raise ValueError("a checksum does not match")
            return content

        while left:
            yield checked(*struct.unpack("<Q", checked(8)))


def _masked_crc(content: bytes) -> bytes:
    crc = google_crc32c.value(content)
    return struct.pack("<I", (((crc >> 15) | (crc << 17)) + 0xA282EAD8) & 0xFFFFFFFF)
