"""Folders of Arrow files: Minari's, and the Hugging Face datasets that `imitation` saves."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ail.demos.formats import flat
from ail.demos.formats.arrays import read_arrays
from ail.demos.formats.guards import check_size
from ail.demos.recording import Recording
from ail.errors import InputError

_MINARI_COLUMNS = ["observations", "actions", "rewards", "terminations", "truncations"]


def read_minari(data: Path) -> Recording:
    """Read a folder for each episode. Its last row is padding, but for the observation."""
    folders = sorted(int(own.name) for own in data.iterdir() if own.name.isdecimal())
    files = [sorted(data.glob(f"{number}/part-*")) for number in folders]
    items, size = [], 0
    with _damage(data):
        expected = json.loads((data / "metadata.json").read_bytes()).get("total_episodes")
        if not all(files) or expected not in (None, len(files)):
            raise ValueError(f"it holds {sum(map(bool, files))} of its {expected} episodes")
        for parts in files:
            table = pa.concat_tables(_table(part, size) for part in parts)
            size += table.nbytes
            items.append(
                {
                    name: _values(table[name][: None if name == "observations" else -1])
                    for name in _MINARI_COLUMNS
                }
            )
    return read_arrays(items, data)


def read_imitation(folder: Path) -> Recording:
    """Read a row for each episode. `infos`, which can hold pickles, is never looked at."""
    items, size = [], 0
    with _damage(folder):
        for shard in json.loads((folder / "state.json").read_bytes())["_data_files"]:
            table = _table(folder / Path(shard["filename"]).name, size)
            size += table.nbytes
            for row in range(len(table)):
                cells = {
                    own: table[own][row]
                    for own in flat.recognise(table.column_names, folder).values()
                }
                items.append(
                    {
                        name: _values(cell.values) if hasattr(cell, "values") else cell.as_py()
                        for name, cell in cells.items()
                    }
                )
    return read_arrays(items, folder)


def _table(path: Path, held: int) -> Any:
    """Return a file's table, unless it would bring the `held` bytes over the limit."""
    if path.suffix == ".parquet":
        with pq.ParquetFile(path) as file:
            about = file.metadata
            groups = [about.row_group(i) for i in range(about.num_row_groups)]
            values = sum(own.column(i).num_values for own in groups for i in range(own.num_columns))
            check_size(held + 8 * values, path)
            return file.read()
    content = pa.memory_map(str(path)).read_buffer()
    is_file = content[:6].to_pybytes() == b"ARROW1"
    check_size(held + max(content.size, _unpacked_size(content[8:] if is_file else content)), path)
    table = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(content).read_all()
    table.validate(full=True)
    return table


def _unpacked_size(stream: Any) -> int:
    """Return what a stream's compressed buffers claim. Each starts with its size, then a codec."""
    total = 0
    for message in pa.ipc.MessageReader.open_stream(stream):
        if message.body is not None:
            words = np.frombuffer(message.body[: message.body.size // 8 * 8], "<u8")
            packed = np.isin(words[1:] & 0xFFFFFFFF, (0xFD2FB528, 0x184D2204))  # zstd, LZ4
            total += sum(words[:-1][packed].tolist()) if packed[:1].any() else 0
    return total


def _values(column: Any) -> Any:
    """Return nested lists as one array, and a struct as a dictionary of those."""
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if column.null_count:
        raise ValueError("a value is missing")
    if pa.types.is_struct(column.type):
        parts = {field.name: _values(column.field(field.name)) for field in column.type}
        # A tuple's parts are named by their numbers.
        return {name.zfill(9) if name.isdecimal() else name: own for name, own in parts.items()}
    if not hasattr(column.type, "value_type"):
        return np.array(column.to_numpy(zero_copy_only=False))
    if len(set(column.value_lengths().to_pylist())) > 1:
        raise ValueError("its rows differ in shape")
    inner = _values(column.flatten())
    return inner.reshape(len(column), -1, *inner.shape[1:])


@contextlib.contextmanager
def _damage(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (
        pa.ArrowException,
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
    ) as error:
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
        raise InputError(f"{path} is incomplete or damaged ({reason}). Copy it again.") from None
