"""Cells that hold a whole array: a bytes literal, a list or a printed array. None is evaluated."""

import math
import re

import numpy as np

from ail.csv_files.numbers import CellError, from_text, is_number

_ESCAPE = r"""\\x[0-9a-fA-F]{2}|\\[\\'"nrt]"""
_BYTES = re.compile(
    rf"""b'((?:[ -&(-\[\]-~]++|{_ESCAPE})*+)'|b"((?:[ !#-\[\]-~]++|{_ESCAPE})*+)\""""
)
_WRAPPING = re.compile(
    r"\b(?:[aA]rray|tensor|np\.\w+)\(|,\s*shape=\([\d, ]*\)|,\s*(?:dtype|device)=[\w.':]+|\)"
)
_TOKEN = re.compile(r"[\[\]]|[^\[\],\s]+")
_STARTS = ("b'", 'b"', "[", "array(", "Array(", "tensor(", "np.")
_MOST_AXES = 32


def is_packed(cell: str) -> bool:
    """Whether a cell starts as an array does."""
    return cell.lstrip().startswith(_STARTS)


def is_value(cell: str) -> bool:
    """Whether a cell is one whole number or array, and so neither a name nor several cells."""
    cell = cell.strip()
    if not is_packed(cell):
        return is_number(cell)
    if cell.startswith("b"):
        return bool(_BYTES.fullmatch(cell))
    tokens = set(_tokens(cell)) - {"[", "]", "..."}
    return cell.count("[") == cell.count("]") and all(map(is_number, tokens))


def is_printed(cell: str) -> bool:
    """Whether a cell is NumPy's display of an array, which rounds, and not a list, which cannot."""
    spaced = "," not in cell and " " in cell.strip()
    return not cell.lstrip().startswith("b") and "." in cell and (spaced or "(" in cell)


def unpack(cell: str, dtype: np.dtype | None, shape: tuple[int, ...] | None) -> np.ndarray:
    """Return the array in a cell. Bytes say neither their type nor their shape."""
    cell = cell.strip()
    if cell.startswith(("b'", 'b"')):
        if dtype is None or shape is None:
            raise CellError("it holds an array's bytes, so the column's type and shape are needed")
        return _from_bytes(cell, dtype, shape)
    tokens = _tokens(cell)
    if "..." in tokens:
        raise CellError("the array was printed with '...' for some of its values, which are lost")
    found = _shape(tokens)
    numbers = [token for token in tokens if token not in "[]"]
    if dtype is not None and dtype.kind == "c":
        raise CellError("a complex array can be read only from its bytes")
    values = from_text(numbers, dtype).reshape(found)
    if shape is None:
        return values
    if found not in (shape, (math.prod(shape),)):
        raise CellError(f"the array has shape {found}, not {shape}")
    return values.reshape(shape)


def _from_bytes(cell: str, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    if not (literal := _BYTES.fullmatch(cell)):
        raise CellError("the bytes literal is cut short or damaged")
    content = (literal[1] or literal[2] or "").encode().decode("unicode_escape").encode("latin-1")
    if len(content) != (size := math.prod(shape) * dtype.itemsize):
        raise CellError(
            f"it holds {len(content):,} bytes, but {dtype} of shape {shape} takes {size:,}"
        )
    return np.frombuffer(content, dtype).reshape(shape)


def _tokens(cell: str) -> list[str]:
    return _TOKEN.findall(_WRAPPING.sub(" ", cell))


def _shape(tokens: list[str]) -> tuple[int, ...]:
    """Return the shape that the brackets among `tokens` give."""
    open_lists: list[list[tuple[int, ...]]] = [[]]  # the shapes of each one's items so far
    for token in tokens:
        if token == "[" and len(open_lists) <= _MOST_AXES:
            open_lists.append([])
        elif token == "]" and len(open_lists) > 1:
            items = open_lists.pop()
            if len(set(items)) > 1:
                raise CellError("the array's rows differ in length")
            open_lists[-1].append((len(items), *(items[0] if items else ())))
        elif token in "[]":
            raise CellError("the array's brackets do not pair up")
        else:
            open_lists[-1].append(())
    if len(open_lists) != 1 or len(open_lists[0]) != 1:
        raise CellError("the cell is not one whole array")
    return open_lists[0][0]
