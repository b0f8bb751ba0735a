"""Read a large file of plain numbers through Arrow, which is many times quicker than Python."""

import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ail.csv_files.layout import Field
from ail.csv_files.sheet import Sheet

_TRUE, _FALSE = ["True", "true", "TRUE"], ["False", "false", "FALSE"]


def read_clean(
    sheet: Sheet, fields: list[Field], *, blanks: bool
) -> tuple[dict[str, np.ndarray], np.ndarray] | None:
    """Return what `read_fields` would, or None if any cell needs its closer look."""
    plain = all(len(field.places) == math.prod(field.shape or ()) > 0 for field in fields)
    if not (plain and sheet.first and sheet.dialect):
        return None
    try:
        table = _table(sheet, sheet.first, sheet.dialect, fields)
        rows = _filled_rows(table)
        arrays = {field.name: _array(table[:rows], field, blanks) for field in fields}
    except (pa.ArrowException, ValueError, FloatingPointError):
        return None
    return arrays, np.arange(rows) + sheet.start


def _table(sheet: Sheet, first: list[str], dialect: tuple[str, str], fields: list[Field]) -> Any:
    real = [
        place
        for field in fields
        if field.dtype is not None and field.dtype.kind == "f"
        for place in field.places
        if first[place] not in _TRUE + _FALSE
    ]
    return pyarrow.csv.read_csv(
        sheet.path,
        pyarrow.csv.ReadOptions(
            skip_rows=sheet.start - 1,
            column_names=list(map(str, range(len(first)))),
            encoding=dialect[0].removesuffix("-sig"),
        ),
        pyarrow.csv.ParseOptions(delimiter=dialect[1], ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types={str(place): pa.float64() for place in real},
            include_columns=sorted({str(place) for field in fields for place in field.places}),
            null_values=[""],
            true_values=_TRUE,
            false_values=_FALSE,
        ),
    )


def _filled_rows(table: Any) -> int:
    """Return how many rows come before the empty ones at the end, which are the only ones."""
    empty = np.ones(len(table), bool)
    for column in table.columns:
        empty &= column.is_null().to_numpy()
    rows = len(table) - int(empty.sum())
    if empty[:rows].any():
        raise ValueError
    return rows


def _array(table: Any, field: Field, blanks: bool) -> np.ndarray:
    columns = [table[str(place)] for place in field.places]
    types, missing = {column.type for column in columns}, sum(c.null_count for c in columns)
    numeric = types <= {pa.int64(), pa.float64()} or types == {pa.bool_()}
    dtype = field.dtype
    if not numeric or (missing and not (blanks and dtype == np.float64)):
        raise ValueError
    if missing:
        columns = [column.cast(pa.float64()) for column in columns]
    values = np.stack([column.to_numpy() for column in columns], axis=1)
    if dtype is None:
        dtype = values.dtype
        sound = dtype.kind != "f" or (np.abs(values) < 2**53).all()  # or it may be whole numbers
    elif dtype.kind == "f":
        sound = dtype.itemsize <= 8 and (~np.isfinite(values)).sum() == missing
    else:
        sound = values.dtype.kind != "f" and dtype.kind != "c"
        sound = sound and (values.astype(dtype) == values).all()
    if not sound:
        raise ValueError
    with np.errstate(over="raise"):
        return values.astype(dtype, copy=False).reshape(len(values), *(field.shape or ()))
