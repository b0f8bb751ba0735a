"""Read rows of arrays from a CSV file."""

import functools
import itertools
import logging
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ail.csv_files.cells import GROUPED, CellError, is_packed, is_printed, to_numbers, unpack
from ail.csv_files.layout import Field, find_fields
from ail.csv_files.sheet import Sheet, open_sheet
from ail.errors import InputError

log = logging.getLogger(__name__)

CHUNK_CELLS = 100_000
"""So many are held as text at a time."""


def read_table(
    path: str | os.PathLike[str], columns: Mapping[str, tuple[Any, Any]] | None = None
) -> dict[str, np.ndarray]:
    """Return each column of a CSV file as an array, with the rows on its first axis.

    `columns` gives types and shapes, as `{"board": ("int32", (8, 8))}`, and picks those columns.
    Cells of bytes need it. So does a file with no header, whose columns are taken in that order.
    """
    with open_sheet(Path(path).expanduser()) as sheet:
        return read_fields(sheet, find_fields(sheet, columns))[0]


def read_fields(
    sheet: Sheet, fields: list[Field], *, blanks: bool = False
) -> tuple[dict[str, np.ndarray], list[int]]:
    """Return the arrays, and each row's number in the file. With `blanks`, an empty cell is NaN."""
    chunks: dict[str, list[np.ndarray]] = {field.name: [] for field in fields}
    numbers: list[int] = []
    marks: dict[str, str] = {}  # where each decimal mark was first seen
    size = 100 if any(map(is_packed, sheet.first)) else 1 + CHUNK_CELLS // (len(sheet.first) + 1)
    while rows := list(itertools.islice(sheet.rows, size)):
        numbers += (lines := [number for number, _ in rows])
        for field in fields:
            cells = [row[place] for _, row in rows for place in field.places]
            where = functools.partial(cell_name, sheet, lines, field.places)
            if not (earlier := chunks[field.name]):
                _note_doubts(cells, field.name, sheet.path)
            else:  # the first rows give a column its shape
                field = field._replace(shape=earlier[0].shape[1:])
            try:
                if _holds_arrays(cells, field):
                    earlier.append(_unpacked(cells, field, blanks))
                    continue
                earlier.append(_spread(cells, field, blanks).reshape(len(rows), *field.shape or ()))
            except CellError as error:
                raise InputError(
                    f"{sheet.path}, {where(error.place)}: {error}. Mend the cell, or check the "
                    "type and shape given for its column."
                ) from None
            for mark in {".", ","} - marks.keys():
                if mark in "".join(cells):
                    marks[mark] = where(next(i for i, cell in enumerate(cells) if mark in cell))
        if len(marks) > 1:
            raise InputError(
                f"{sheet.path} has a decimal point at {marks['.']} and a comma at {marks[',']}. "
                "Save it with one decimal mark and no separator for thousands."
            )
    return {
        name: np.concatenate(chunks.pop(name) or [np.empty((0, *(shape or ())), kind)], dtype=kind)
        for name, _, kind, shape in fields
    }, numbers


def cell_name(sheet: Sheet, rows: list[int], places: list[int], index: int) -> str:
    """Return where a person would look for a cell, which `index` counts along `rows`."""
    row, place = rows[index // len(places)], places[index % len(places)]
    return f"row {row}, column {place + 1}" + (f" ({sheet.header[place]})" if sheet.header else "")


def _note_doubts(cells: list[str], name: str, path: Path) -> None:
    if any(map(is_printed, cells)):
        log.warning("%s: '%s' holds printed arrays, which NumPy has rounded.", path, name)
    commas = [cell.strip() for cell in cells if "," in cell]
    if commas and all(map(GROUPED.fullmatch, commas)):
        log.warning(
            "%s: in '%s', %s is read as a decimal, not as thousands.", path, name, commas[0]
        )


def _holds_arrays(cells: list[str], field: Field) -> bool:
    several = math.prod(field.shape or ()) != 1
    return len(field.places) == 1 and (several or any(map(is_packed, cells)))


def _spread(cells: list[str], field: Field, blanks: bool) -> np.ndarray:
    cells = [cell or "nan" for cell in cells] if blanks and "" in cells else cells
    if field.dtype is None or field.dtype.kind != "c":
        return to_numbers(cells, field.dtype)
    if len(field.places) % 2:
        raise CellError("a complex number takes two columns")
    native = field.dtype.newbyteorder("=")
    return to_numbers(cells, np.finfo(native).dtype).view(native)


def _unpacked(cells: list[str], field: Field, blanks: bool) -> np.ndarray:
    arrays, shape = [], field.shape
    for place, cell in enumerate(cells):
        try:
            blank = blanks and not cell and shape is not None
            arrays.append(
                np.full(shape or (), np.nan) if blank else unpack(cell, field.dtype, shape)
            )
        except CellError as error:
            raise CellError(error, place) from None
        shape = arrays[-1].shape
    return np.stack(arrays)
