"""Write rows of arrays to a CSV file that describes itself."""

import collections
import csv
import io
import logging
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ail.csv_files.cells import is_value
from ail.csv_files.layout import header_for
from ail.csv_files.read import CHUNK_CELLS
from ail.errors import InputError
from ail.files import replacing

log = logging.getLogger(__name__)

_SPREADSHEET_COLUMNS = 16_384


def write_table(path: str | os.PathLike[str], table: Mapping[str, Any]) -> None:
    """Store arrays that have a row each on their first axis. `read_table` returns the same bits.

    The file has a column for each number, and replaces any at `path` only once it is whole.
    """
    arrays = {name: _checked(name, values) for name, values in table.items()}
    if len(lengths := {len(values) for values in arrays.values()}) != 1:
        found = ", ".join(f"{name} has {len(values)}" for name, values in arrays.items())
        raise InputError(f"a table needs arrays with as many rows each, but {found or 'has none'}.")
    header = header_for({name: (values.dtype, values.shape[1:]) for name, values in arrays.items()})
    label, count = collections.Counter(header).most_common(1)[0]
    if count > 1:
        raise InputError(f"two columns would both be called {label}. Rename one of the arrays.")
    if len(header) > _SPREADSHEET_COLUMNS:
        log.warning("%s has %d columns, more than a spreadsheet opens.", path, len(header))

    text, rows, size = io.StringIO(), lengths.pop(), max(1, CHUNK_CELLS // len(header))
    csv.writer(text, lineterminator="\n").writerow(header)
    with replacing(Path(path).expanduser()) as file:
        file.write(text.getvalue().encode())
        for start in range(0, rows, size):
            parts = [np.arange(start, min(start + size, rows))]
            parts += [values[start : start + size] for values in arrays.values()]
            cells = np.concatenate([_to_text(part) for part in parts], axis=1)
            file.write("".join(",".join(row) + "\n" for row in cells.tolist()).encode())


def _checked(name: str, given: Any) -> np.ndarray:
    if not (isinstance(name, str) and name.strip() and name.isprintable()) or is_value(name):
        raise InputError(f"{name!r} cannot name a column. Use printable text that is no number.")
    try:
        values = np.asarray(given)
    except ValueError:
        raise InputError(f"the rows of {name} differ in shape. Pad them alike.") from None
    if values.dtype.kind not in "biufc" or not values.ndim:
        raise InputError(
            f"{name} is {values.dtype} of shape {values.shape}. Give numbers of one of NumPy's "
            "own types, with a row each on the first axis."
        )
    return values


def _to_text(values: np.ndarray) -> np.ndarray:
    """Return a matrix of short text that reads as the same bits. A complex number takes two."""
    rows = values.reshape(len(values), math.prod(values.shape[1:]))
    values = np.ascontiguousarray(rows, rows.dtype.newbyteorder("="))
    values = values.view(values.real.dtype)
    text = values.astype(str).astype(object)
    text[np.isnan(values) & np.signbit(values)] = "-nan"
    if values.dtype.kind == "f" and values.itemsize <= 8:
        bits = f"u{values.itemsize}"
        # This finds a NaN with a payload, and the rare float32 that rounds twice on its way back.
        back = text.astype(np.float64).astype(values.dtype)
        for place in map(tuple, np.argwhere(back.view(bits) != values.view(bits))):
            odd = f"nan({values.view(bits)[place]:#x})"
            text[place] = odd if np.isnan(values[place]) else repr(float(values[place]))
    return text
