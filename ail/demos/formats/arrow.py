"""Arrow and Parquet: a table, or a dataset of Minari's, LeRobot's or Hugging Face's."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ail.demos.formats import names, pictures
from ail.demos.formats.guards import check_size, reading
from ail.demos.formats.items import read_items
from ail.demos.formats.table import numbered_fields
from ail.demos.recording import Recording
from ail.errors import InputError

_MINARI_COLUMNS = ["observations", "actions", "rewards", "terminations", "truncations"]
_PART = re.compile(r"observation\.(?!\d+$)")
_LEROBOT = {"next.reward": "reward", "next.done": "done", "next.truncated": "truncated"}


def read_minari(data: Path) -> Recording:
    """Read a folder for each episode. Its last row is padding, but for the observation."""
    folders = sorted(int(entry.name) for entry in data.iterdir() if entry.name.isdecimal())
    files = [sorted(data.glob(f"{number}/part-*")) for number in folders]
    items, size, found = [], 0, []
    with reading(data):
        expected = json.loads((data / "metadata.json").read_bytes()).get("total_episodes")
        if not all(files) or expected not in (None, len(files)):
            raise ValueError(f"it holds {sum(map(bool, files))} of its {expected} episodes")
        for parts in files:
            table = pa.concat_tables(_table(part, size) for part in parts)
            size += table.nbytes
            found += table.column_names
            item = {name: _values(table[name][:-1], data) for name in _MINARI_COLUMNS[1:]}
            if isinstance(seen := _values(table["observations"], data), dict):
                seen = pictures.states_of(seen, "observations", found)
            items.append(item | {"observations": seen})
        items = pictures.decoded(items, data)
    names.note_unused(found, _MINARI_COLUMNS, data)
    return read_items(items, data)


def read_saved(folder: Path) -> Recording:
    """Read a Hugging Face dataset, as `imitation` saves, or the train split of a `DatasetDict`."""
    with reading(folder):
        if (listing := folder / "dataset_dict.json").exists():
            splits = [Path(name).name for name in json.loads(listing.read_bytes())["splits"]]
            folder /= names.training_split(splits, folder)
        shards = json.loads((folder / "state.json").read_bytes())["_data_files"]
        files = [folder / Path(shard["filename"]).name for shard in shards]
    return read_tables(files, folder)


def read_tables(files: list[Path], source: Path) -> Recording:
    """Read files that together hold one table, with a row for each transition or episode."""
    tables: list[Any] = []
    with reading(source):
        for file in files:
            tables.append(_table(file, sum(table.nbytes for table in tables)))
        if len({tuple(table.column_names) for table in tables}) > 1:
            raise InputError(f"{source} holds tables with different columns. Name one of them.")
        table = pa.concat_tables(tables, promote_options="permissive")
        table = _in_our_names(table)
        known = names.spelt(table.column_names)
        if _has_a_row_an_episode(table, known):
            names.note_unused(table.column_names, known.values(), source)
            cells = table.select(list(known.values()))
            given = [_episode(cells, row, source) for row in range(len(table))]
        else:
            given = [_steps(table, source)]
    return read_items(given, source)


def _in_our_names(table: Any) -> Any:
    """Rename LeRobot's columns. Its `observation.*` are the parts of one."""
    table = table.rename_columns([_LEROBOT.get(name, name) for name in table.column_names])
    parts = [
        field.name
        for field in table.schema
        if _PART.match(field.name) and not _is_no_state(field, table[field.name][:1])
    ]
    if not parts or "observation" in table.column_names:
        return table
    keys = [name.removeprefix("observation.") for name in parts]
    joined = pa.StructArray.from_arrays([table[name].combine_chunks() for name in parts], keys)
    return table.drop_columns(parts).append_column("observation", joined)


def _is_no_state(field: Any, first: Any = ()) -> bool:
    """Whether a column of LeRobot's holds pictures, depth maps or text."""
    kind, axes = _unnested(field.type)
    numeric = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)
    large = axes > 1 or any(np.size(cell.as_py()) >= pictures.FLAT_PIXELS for cell in first)
    return not numeric or ("depth" in field.name and large) or "observation.image" in field.name


def _has_a_row_an_episode(table: Any, known: dict[str, str]) -> bool:
    if "observations" not in known or not len(table):
        return False
    if "rewards" in known:
        rewards = table[known["rewards"]]
        return _unnested(rewards.type)[1] > 0 and max(pc.list_value_length(rewards).to_pylist()) > 1
    marked = known.keys() & {"next_observations", "episode", "episode_starts"}
    return _unnested(table[known["observations"]].type)[1] > 1 and not marked


def _unnested(kind: Any, axes: int = 0) -> tuple[Any, int]:
    """Return the type inside nested lists, and how deep they go."""
    kind = getattr(kind, "storage_type", kind)
    return _unnested(kind.value_type, axes + 1) if hasattr(kind, "value_field") else (kind, axes)


def _episode(table: Any, row: int, source: Path) -> dict[str, Any]:
    cells = {name: table[name][row] for name in table.column_names}
    return {
        name: _values(cell.values, source) if hasattr(cell, "values") else cell.as_py()
        for name, cell in cells.items()
    }


def _steps(table: Any, source: Path) -> dict[str, Any]:
    """Return a table's columns. Each is one of lists, or is spread out as in a CSV file."""
    columns = {}
    for name, field in numbered_fields(table.column_names, [], source).items():
        parts = [_values(table.column(place), source) for place in field.places]
        spread = field.shape is not None
        columns[name] = np.stack(parts, 1).reshape(-1, *field.shape or ()) if spread else parts[0]
    return columns


def _table(path: Path, held: int) -> Any:
    """Return a file's table, unless it would bring the `held` bytes over the limit."""
    content = pa.memory_map(str(path)).read_buffer()
    if content[:4].to_pybytes() == b"PAR1":
        with pq.ParquetFile(path) as file:
            # Pictures can be most of a file, so they stand as empty columns.
            schema, about = file.schema_arrow, file.metadata
            skipped = [f.name for f in schema if _PART.match(f.name) and _is_no_state(f)]
            groups = map(about.row_group, range(about.num_row_groups))
            chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
            prefixes = tuple(f"{name}.list." for name in skipped)
            values = sum(c.num_values for c in chunks if not c.path_in_schema.startswith(prefixes))
            check_size(held + 8 * values, path)
            table = file.read([name for name in schema.names if name not in skipped])
        for name in skipped:
            table = table.append_column(name, pa.nulls(len(table)))
        return table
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


def _values(column: Any, source: Path) -> Any:
    """Return nested lists as one array, and a struct as a dictionary of those."""
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    column = getattr(column, "storage", column)
    if column.null_count:
        raise InputError(f"{source} has cells without a value. Fill them, or drop those episodes.")
    if pa.types.is_struct(column.type):
        parts = {field.name: _values(column.field(field.name), source) for field in column.type}
        # A tuple's parts are named by their numbers.
        return {name.zfill(9) if name.isdecimal() else name: part for name, part in parts.items()}
    if not _unnested(column.type)[1]:
        return np.array(column.to_numpy(zero_copy_only=False))
    if len(column.value_lengths().unique()) > 1:
        raise InputError(f"{source} has a column whose rows differ in shape. Pad them alike.")
    inner = _values(column.flatten(), source)
    return inner.reshape(len(column), -1, *inner.shape[1:])
