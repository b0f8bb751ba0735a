"""Numbers as the text of cells, and back to the same bits."""

import contextlib
import decimal
import re

import numpy as np

_NUMBER = re.compile(
    r"[-+−]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+−]?\d+)?|inf(?:inity)?|nan)", re.I | re.A
)
_ODD_NAN = re.compile(r"nan\(0x([0-9a-f]{4,16})\)", re.I)
GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
"""A number whose mark may be a decimal one, or may separate its thousands."""
_TRUTHS = {"true": "1", "false": "0"}
_INFERRED = tuple(map(np.dtype, ("int64", "uint64", "float64")))


class CellError(ValueError):
    """Text that is not what it should be. `place` counts the cells that were given."""

    def __init__(self, problem: str, place: int = 0) -> None:
        super().__init__(problem)
        self.place = place


def is_number(text: str) -> bool:
    """Whether `text` spells a number or a truth value."""
    return bool(_NUMBER.fullmatch(text) or _ODD_NAN.fullmatch(text)) or text.lower() in _TRUTHS


def to_text(values: np.ndarray) -> np.ndarray:
    """Return short text for each real value, from which `from_text` has the same bits."""
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    text = values.astype(str).astype(object)
    if values.dtype.kind != "f":
        return text
    text[np.isnan(values) & np.signbit(values)] = "-nan"
    if values.itemsize <= 8:
        bits = f"u{values.itemsize}"
        # This finds a NaN with a payload, and the rare float32 that rounds twice on its way back.
        back = text.astype(np.float64).astype(values.dtype)
        for place in map(tuple, np.argwhere(back.view(bits) != values.view(bits))):
            odd = f"nan({values.view(bits)[place]:#x})"
            text[place] = odd if np.isnan(values[place]) else repr(float(values[place]))
    return text


def from_text(cells: list[str], dtype: np.dtype | None) -> np.ndarray:
    """Return the numbers that `cells` spell: as `dtype`, or else in the type that fits them."""
    if dtype is None:
        if cells and all(cell.strip().lower() in _TRUTHS for cell in cells):
            return from_text(cells, np.dtype(bool))
        for whole in _INFERRED[:2]:
            with contextlib.suppress(ValueError, OverflowError):
                return _quickly(cells, whole)
        dtype = _INFERRED[2]
    with contextlib.suppress(ValueError, OverflowError, FloatingPointError):
        return _quickly(cells, dtype)
    values = np.empty(len(cells), dtype.newbyteorder("="))
    for place, cell in enumerate(cells):
        try:
            values[place : place + 1] = _one(cell.strip(), values.dtype)
        except CellError as error:
            raise CellError(str(error), place) from None
    return values


def _quickly(cells: list[str], dtype: np.dtype) -> np.ndarray:
    """Convert cells that are all as Python writes numbers. Raise on any other."""
    joined = "".join(cells)
    if "_" in joined or not joined.isascii() or dtype.kind == "b" or dtype.itemsize > 8:
        raise ValueError
    if dtype.kind != "f":
        return np.array(list(map(int, cells)), dtype.newbyteorder("="))
    values = np.fromiter(map(float, cells), np.float64, len(cells))
    if np.isinf(values).any():  # which may have been written as a finite number
        raise ValueError
    with np.errstate(over="raise"):
        return values.astype(dtype.newbyteorder("="))


def _one(cell: str, dtype: np.dtype) -> np.ndarray:
    if not is_number(cell):
        raise CellError(f"{_shown(cell)} is not a number" if cell else "the cell is empty")
    text = _TRUTHS.get(cell.lower(), cell).replace(",", ".").replace("−", "-")
    misfit = CellError(f"{_shown(cell)} does not fit the type {dtype}")
    if odd := _ODD_NAN.fullmatch(text):
        if dtype.kind != "f" or len(odd[1]) != 2 * dtype.itemsize:
            return _one("nan", dtype)
        return np.array([int(odd[1], 16)], f"u{dtype.itemsize}").view(dtype)
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            value = np.array([dtype.type(text) if dtype.itemsize > 8 else float(text)], dtype)
        if np.isinf(value[0]) and "inf" not in text.lower():
            raise misfit
        return np.copysign(value, dtype.type(-1 if text.startswith("-") else 1))
    if GROUPED.fullmatch(cell):
        raise CellError(f"{_shown(cell)} may be in thousands; write it with no separator")
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    with contextlib.suppress(decimal.InvalidOperation):
        if low <= (number := decimal.Decimal(text)) <= high and number == int(number):
            return np.array([int(number)], dtype)
    raise misfit


def _shown(cell: str) -> str:
    return repr(cell if len(cell) <= 30 else cell[:30] + "…")
