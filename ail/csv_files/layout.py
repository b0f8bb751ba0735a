"""Which columns of a file make which array: by its own description, its names, or their order."""

import itertools
import json
import math
import operator
import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from ail.csv_files.cells import is_packed
from ail.csv_files.sheet import Sheet
from ail.errors import InputError
from ail.runs.formats import check_version
from ail.runs.migrations import VERSIONS

Shape = tuple[int, ...]
Types = Mapping[str, tuple[np.dtype, Shape]]
Groups = dict[str, list[tuple[Shape, int]]]

_DESCRIPTION = re.compile(r"ail table (\S+) (.*)", re.I | re.S)
_INDEXED = re.compile(r"(.*?)((?:\[\d{1,9}(?:, ?\d{1,9})*\])+)", re.S | re.A)
_NUMBERED = re.compile(r"(.*?[^\d_. -])[_. -]?(\d{1,9})", re.S | re.A)
_UNNAMED = re.compile(r"|unnamed: \d+(\.\d+)?|index", re.I)
_FORMULA = tuple("=+-@#'\t\r ")


class Field(NamedTuple):
    """An array of each row: in the cells at `places`, or packed into the one there."""

    name: str
    places: list[int]
    dtype: np.dtype | None = None
    shape: Shape | None = None


def find_fields(sheet: Sheet, columns: Mapping[str, tuple[Any, Any]] | None) -> list[Field]:
    """Return the fields that `columns` names, or all of them."""
    if columns is not None:
        return (_named if sheet.header else _in_order)(sheet, _checked(columns))
    if not sheet.header:
        raise InputError(
            f"{sheet.path} has no header. Add a row of names, or give the columns' names, types "
            "and shapes."
        )
    return described(sheet) or [
        joined(sheet.path, *group) for group in groups(sheet.header).items()
    ]


def _checked(columns: Any) -> Types:
    """Return a user's `{name: (type, shape)}` with real types and shapes."""
    if not (isinstance(columns, Mapping) and columns):
        raise InputError(
            "columns must map each name to its type and shape: {'x': ('int32', (8,))}."
        )
    types = {}
    for name, given in columns.items():
        try:
            kind, axes = given
            dtype = np.dtype(kind.lower() if isinstance(kind, str) and len(kind) > 1 else kind)
            shape = tuple(map(operator.index, [axes] if isinstance(axes, int) else axes))
            np.empty((0, *shape), dtype)
        except (TypeError, ValueError, SyntaxError):
            dtype = np.dtype(object)
        if dtype.kind not in "biufc":
            raise InputError(
                f"the column {name} is given as {given!r}. Give a numeric type and a shape, such "
                "as ('int32', (18, 8, 8))."
            )
        types[name] = dtype, shape
    return types


def header_for(types: Types) -> list[str]:
    """Return a header whose first cell, over the rows' numbers, describes the rest."""
    described = {name: [str(dtype), shape] for name, (dtype, shape) in types.items()}
    labels = [label for name, kind in types.items() for label in _labels(name, *kind)]
    return [f"ail table {VERSIONS['table']} {json.dumps(described)}", *labels]


def described(sheet: Sheet) -> list[Field] | None:
    """Return the fields of a file that `header_for` began, or None for any other."""
    header = sheet.header
    if not (found := next(filter(None, map(_DESCRIPTION.fullmatch, header)), None)):
        return None
    check_version("table", found[1], sheet.path)
    places = {label: place for place, label in enumerate(header)}
    try:
        types = _checked(json.loads(found[2]))
        if sum(math.prod(shape) for _, shape in types.values()) >= len(header):
            raise ValueError("it describes more columns than there are")
        return [
            Field(name, [places[label] for label in _labels(name, *kind)], *kind)
            for name, kind in types.items()
        ]
    except (KeyError, ValueError, RecursionError) as error:
        reason = f"the column {error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{sheet.path} does not match the description in its header: {reason}. Restore the "
            "header, or delete the described first column to read the file as plain numbers."
        ) from None


def groups(header: list[str], *, numbered: bool = False, named: Collection[str] = ()) -> Groups:
    """Return the index and the place of the columns under each name, leaving out a row index.

    `x[0]` is always a part of `x`. With `numbered`, so are `x_0` and `x0`. A column whose name
    is in `named`, in lower case, is no index.
    """
    found: Groups = {}
    for place, label in enumerate(header):
        if _UNNAMED.fullmatch(label) and not found and label.lower() not in named:
            continue
        match = _INDEXED.fullmatch(label) or (_NUMBERED.fullmatch(label) if numbered else None)
        name, index = (match[1], re.findall(r"\d+", match[2])) if match else (label, [])
        found.setdefault(name, []).append((tuple(map(int, index)), place))
    return found


def joined(source: object, name: str, members: list[tuple[Shape, int]]) -> Field:
    """Return the field of a group, whose indices must run from 0 or 1 without a gap."""
    indices, places = zip(*sorted(members), strict=True)
    if indices == ((),):
        return Field(name, list(places))
    start = min(1, *itertools.chain([1], *indices))
    shape = tuple(last + 1 - start for last in indices[-1])
    if math.prod(shape) != len(indices) or list(indices) != [
        tuple(i + start for i in index) for index in np.ndindex(shape)
    ]:
        raise InputError(
            f"{source}: the columns of '{name}' repeat or leave a gap. Name each once, as "
            f"{name}[0], {name}[1] and so on."
        )
    return Field(name, list(places), shape=shape)


def _named(sheet: Sheet, types: Types) -> list[Field]:
    """Return the fields that `types` names in a header, in any letter case."""
    asked = [name.lower() for name in types]
    every = groups(sheet.header, numbered=True) | groups(sheet.header, named=asked)
    fields = []
    for name, (dtype, shape) in types.items():
        keys = [name] if name in every else [key for key in every if key.lower() == name.lower()]
        if len(keys) != 1:
            known = ", ".join(groups(sheet.header, numbered=True))[:300]
            raise InputError(f"{sheet.path} has no single column '{name}'. It has: {known}.")
        places = joined(sheet.path, name, every[keys[0]]).places
        if len(places) not in (1, _cells(dtype, shape)):
            raise InputError(
                f"{sheet.path} has {len(places)} columns of '{name}', which do not make {dtype} "
                f"of shape {shape}. Check the shape."
            )
        fields.append(Field(name, places, dtype, shape))
    return fields


def _in_order(sheet: Sheet, types: Types) -> list[Field]:
    """Return the fields of a file with no header."""
    fields, start, width = [], 0, len(sheet.first)
    for name, (dtype, shape) in types.items():
        count = 1 if start < width and is_packed(sheet.first[start]) else _cells(dtype, shape)
        fields.append(Field(name, list(range(width)[start : start + count]), dtype, shape))
        start += count
    if start != width:
        raise InputError(
            f"{sheet.path} has no header and {width} cells in a row, but the columns given take "
            f"{start:,}. Give them all, in the file's order, with any row index among them."
        )
    return fields


def _cells(dtype: np.dtype, shape: Shape) -> int:
    return math.prod(shape) * (2 if dtype.kind == "c" else 1)


def _labels(name: str, dtype: np.dtype, shape: Shape) -> list[str]:
    # A spreadsheet would run a name that starts as a formula does.
    name = ("'" if name.startswith(_FORMULA) else "") + name.rstrip()
    parts = [".real", ".imag"] if dtype.kind == "c" else [""]
    indices = list(np.ndindex(shape)) if math.prod(shape) else []
    return [name + "".join(f"[{i}]" for i in index) + part for index in indices for part in parts]
