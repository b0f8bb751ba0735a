"""Write EnvLogger logs for the tests, in simple chunks, straight from the format's description."""

import struct

import numpy as np
import pyarrow as pa

from ail.demos.formats.riegeli.blocks import to_varint


def field(number, content=b""):
    return to_varint(number << 3 | 2) + to_varint(len(content)) + content


def value(array):
    if array is None:
        return b""
    array = np.asarray(array)
    shape = b"".join(field(2, b"\x08" + to_varint(size)) for size in array.shape)
    if array.dtype == np.float32:
        values = field(15, array.astype(">f4").tobytes())
    elif array.dtype == np.float64:
        values = field(2, array.astype("<f8").tobytes())
    else:
        values = field(10, int(array).to_bytes(1, "big"))
    return field(1, field(1, shape) + field(2, values))


def joined(*members):
    return field(3, b"".join(field(1, member) for member in members))


def step(kind, observation, action=None, reward=None, discount=None):
    timestep = joined(*map(value, (kind, reward, discount, observation)))
    return joined(timestep, value(action), b"")


def records(episodes):
    for episode in episodes:
        yield step(0, episode.observations[0])
        for t in range(len(episode)):
            last = t == len(episode) - 1
            seen, discount = episode.observations[t + 1], float(not (last and episode.terminated))
            yield step(1 + last, seen, episode.actions[t], episode.rewards[t], discount)


def chunk(kind, data=b"", count=0, decoded=0):
    return struct.pack("<8xQ8xc7sQ", len(data), kind, count.to_bytes(7, "little"), decoded) + data


def simple_chunk(values, codec):
    def block(content):
        packed = codec and to_varint(len(content)) + pa.compress(content, codec, asbytes=True)
        return packed or content

    sizes, content = block(b"".join(to_varint(len(v)) for v in values)), b"".join(values)
    data = (codec[:1].encode() if codec else b"\0") + to_varint(len(sizes)) + sizes + block(content)
    return chunk(b"r", data, len(values), len(content))


def container(*chunks):
    content, usable = chunk(b"s") + b"".join(chunks), 2**16 - 24
    return b"".join(bytes(24) + content[i : i + usable] for i in range(0, len(content), usable))


def write_log(folder, *files, codec=None):
    """Write a log with a file for each list of records."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "metadata.riegeli").write_bytes(container())
    for number, values in enumerate(map(list, files)):
        chunks = [simple_chunk(values[i : i + 300], codec) for i in range(0, len(values), 300)]
        (folder / f"2022{number}").mkdir()
        (folder / f"2022{number}/steps.riegeli").write_bytes(container(*chunks))
