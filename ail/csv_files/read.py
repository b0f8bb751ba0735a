"""Read rows of arrays from a CSV file."""

import itertools
import logging
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ail.csv_files import layout
from ail.csv_files.layout import Field
from ail.csv_files.numbers import GROUPED, CellError, from_text
from ail.csv_files.packed import is_packed, is_printed, unpack
from ail.csv_files.sheet import Row, Sheet, open_sheet
from ail.errors import InputError

log = logging.getLogger(__name__)

CHUNK_CELLS = 100_000
"""So many are held as text at a time."""
LARGE_BYTES = 2**20
"""A smaller file is read in about the time that importing Arrow takes."""


def read_table(
    path: str | os.PathLike[str], columns: Mapping[str, tuple[Any, Any]] | None = None
) -> dict[str, np.ndarray]:
    """Return each column of a CSV file as an array, with the rows on its first axis.

    `columns` gives types and shapes, as `{"board": ("int32", (8, 8))}`, and picks those columns.
    Cells of bytes need it. So does a file with no header, whose columns are taken in that order.
    """
    with open_sheet(Path(path).expanduser()) as sheet:
        return read_fields(sheet, find_fields(sheet, columns))[0]


def find_fields(sheet: Sheet, columns: Mapping[str, tuple[Any, Any]] | None) -> list[Field]:
    """Return the fields that `columns` names, or all of them."""
    if columns is not None:
        find = layout.named if sheet.header else layout.in_order
        return find(sheet, layout.checked_types(columns))
    if not sheet.header:
        raise InputError(
            f"{sheet.path} has no header. Add a row of names, or give the columns' names, types "
            "and shapes."
        )
    return layout.described(sheet) or [
        layout.joined(sheet, *group) for group in layout.groups(sheet, numbered=False).items()
    ]


def read_fields(
    sheet: Sheet, fields: list[Field], *, blanks: bool = False
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return the arrays, and each row's number in the file. With `blanks`, an empty cell is NaN."""
    if sheet.path.stat().st_size >= LARGE_BYTES:
        from ail.csv_files.clean import read_clean

        if found := read_clean(sheet, fields, blanks=blanks):
            return found
    marks: dict[str, str] = {}
    readers = [_Reader(sheet, field, marks, blanks) for field in fields]
    numbers, size = [np.empty(0, int)], max(1, CHUNK_CELLS // len(sheet.first or [""]))
    if any(map(is_packed, sheet.first or [])):
        size = min(size, 100)
    while rows := list(itertools.islice(sheet.rows, size)):
        numbers.append(np.array([number for number, _ in rows]))
        for reader in readers:
            reader.add(rows)
        if len(marks) > 1:
            raise InputError(
                f"{sheet.path} has a decimal point at {marks['.']} and a comma at {marks[',']}. "
                "Save it with one decimal mark and no separator for thousands."
            )
    return {reader.field.name: reader.whole() for reader in readers}, np.concatenate(numbers)


def cell_name(sheet: Sheet, row: int, place: int) -> str:
    """Return where a cell is, as a person would look for it."""
    label = f" ({sheet.header[place]})" if sheet.header else ""
    return f"row {row}, column {place + 1}{label}"


class _Reader:
    """Gathers one field. `marks` holds where each decimal mark was first seen in the file."""

    def __init__(self, sheet: Sheet, field: Field, marks: dict[str, str], blanks: bool) -> None:
        self._sheet, self.field, self._marks, self._blanks = sheet, field, marks, blanks
        self._chunks: list[np.ndarray] = []
        self._printed = False

    def add(self, rows: list[Row]) -> None:
        places, shape = self.field.places, self.field.shape
        cells = [row[place] for _, row in rows for place in places]

        def where(index: int) -> str:
            row, column = divmod(index, len(places))
            return cell_name(self._sheet, rows[row][0], places[column])

        try:
            if len(places) == 1 and (math.prod(shape or ()) != 1 or any(map(is_packed, cells))):
                self._chunks.append(self._unpacked(cells))
                return
            joined = "".join(cells)
            for mark in {".", ","} - self._marks.keys():
                if mark in joined:
                    self._marks[mark] = where(next(i for i, c in enumerate(cells) if mark in c))
            if "," in joined and not self._chunks:
                self._doubt([cell.strip() for cell in cells if "," in cell])
            self._chunks.append(self._spread(cells).reshape(len(rows), *(shape or ())))
        except CellError as error:
            raise InputError(
                f"{self._sheet.path}, {where(error.place)}: {error}. Mend the cell, or check the "
                "type and shape given for its column."
            ) from None

    def whole(self) -> np.ndarray:
        if self._printed:
            log.warning(
                "%s: '%s' holds printed arrays, so its values are as NumPy rounded them.",
                *(self._sheet.path, self.field.name),
            )
        chunks, self._chunks = self._chunks, []
        empty = np.empty((0, *(self.field.shape or ())), self.field.dtype)
        return np.concatenate(chunks or [empty], dtype=self.field.dtype)

    def _doubt(self, with_commas: list[str]) -> None:
        if all(map(GROUPED.fullmatch, with_commas)):
            log.warning(
                "%s: in '%s', %s is read with a decimal comma, and not as thousands.",
                *(self._sheet.path, self.field.name, with_commas[0]),
            )

    def _spread(self, cells: list[str]) -> np.ndarray:
        dtype = self.field.dtype
        if self._blanks and "" in cells:
            cells = [cell or "nan" for cell in cells]
        if dtype is not None and dtype.kind == "c" and len(self.field.places) % 2 == 0:
            native = dtype.newbyteorder("=")
            return from_text(cells, np.finfo(native).dtype).view(native)
        if dtype is not None and dtype.kind == "c":
            raise CellError("a complex number takes two columns")
        return from_text(cells, dtype)

    def _unpacked(self, cells: list[str]) -> np.ndarray:
        arrays = []
        for place, cell in enumerate(cells):
            try:
                if self._blanks and not cell and self.field.shape is not None:
                    arrays.append(np.full(self.field.shape, np.nan))
                    continue
                arrays.append(unpack(cell, self.field.dtype, self.field.shape))
            except CellError as error:
                raise CellError(str(error), place) from None
            self.field = self.field._replace(shape=arrays[-1].shape)
            self._printed = self._printed or is_printed(cell)
        if self._chunks and self._chunks[0].shape[1:] != self.field.shape:
            raise CellError("an array follows rows of single numbers")
        return np.stack(arrays)
