"""What a cell's text holds: a number, or an array as bytes, listed or printed. None is run."""

import contextlib
import decimal
import json
import math
import re

import numpy as np

GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
"""A number whose mark may be a decimal one, or may separate its thousands."""
_NUMBER = re.compile(
    r"[-+−]?((\d+([.,]\d*)?|[.,]\d+)(e[-+−]?\d+)?|inf(inity)?|nan)|true|false"
    r"|nan\(0x(?P<bits>[0-9a-f]{4,16})\)",
    re.I | re.A,
)
_TRUTHS = {"true": "1", "false": "0"}
_ESCAPE = r"""\\x[0-9a-fA-F]{2}|\\[\\'"nrt]"""
_BYTES = re.compile(rf"""b'(?:[ -&(-\[\]-~]++|{_ESCAPE})*+'|b"(?:[ !#-\[\]-~]++|{_ESCAPE})*+\"""")
_WRAPPING = re.compile(
    r"\b(?:[aA]rray|tensor|np\.\w+)\(|,\s*shape=\([\d, ]*\)|,\s*(?:dtype|device)=[\w.':]+|\)"
)


class CellError(ValueError):
    """Text that is not what it should be. `place` counts the cells that were given."""

    def __init__(self, problem: object, place: int = 0) -> None:
        super().__init__(problem)
        self.place = place


def is_packed(cell: str) -> bool:
    """Whether a cell starts as an array does."""
    return cell.lstrip().startswith(("b'", 'b"', "[", "array(", "Array(", "tensor(", "np."))


def is_value(cell: str) -> bool:
    """Whether a cell is one whole number or array, and so neither a name nor several cells."""
    if not is_packed(cell := cell.strip()) or cell.startswith("b"):
        return bool(_NUMBER.fullmatch(cell) or _BYTES.fullmatch(cell))
    tokens = set(_tokens(cell)) - {"[", "]", "..."}
    return cell.count("[") == cell.count("]") and all(map(_NUMBER.fullmatch, tokens))


def is_printed(cell: str) -> bool:
    """Whether a cell is NumPy's display of an array, which rounds, and not a list, which cannot."""
    spaced = "," not in cell and " " in cell.strip()
    return not cell.lstrip().startswith("b") and "." in cell and (spaced or "(" in cell)


def to_numbers(cells: list[str], dtype: np.dtype | None) -> np.ndarray:
    """Return the numbers that `cells` spell: as `dtype`, or else in the type that fits them."""
    if dtype is None and cells and all(cell.strip().lower() in _TRUTHS for cell in cells):
        dtype = np.dtype(bool)
    kinds = [np.dtype(kind) for kind in ("i8", "u8", "f8")] if dtype is None else [dtype]
    if (text := "".join(cells)).isascii() and "_" not in text:  # which Python would let pass
        for kind in kinds:
            with contextlib.suppress(ValueError, OverflowError), np.errstate(over="ignore"):
                if kind.kind != "b" and np.isfinite(values := np.array(cells, kind)).all():
                    return values
    spelt = {}
    for place, cell in enumerate(cells):
        try:
            if cell not in spelt:
                spelt[cell] = _number(cell.strip(), kinds[-1].newbyteorder("="))
        except CellError as error:
            raise CellError(error, place) from None
    return np.array([spelt[cell] for cell in cells], kinds[-1])


def unpack(cell: str, dtype: np.dtype | None, shape: tuple[int, ...] | None) -> np.ndarray:
    """Return the array in a cell. Bytes say neither their type nor their shape."""
    if (cell := cell.strip()).startswith(("b'", 'b"')):
        if dtype is None or shape is None:
            raise CellError("it holds an array's bytes, so the column's type and shape are needed")
        if not _BYTES.fullmatch(cell):
            raise CellError("the bytes literal is cut short or damaged")
        content = cell[2:-1].encode().decode("unicode_escape").encode("latin-1")
        if len(content) != (size := math.prod(shape) * dtype.itemsize):
            raise CellError(
                f"it holds {len(content):,} bytes, but {dtype} of shape {shape} takes {size:,}"
            )
        return np.frombuffer(content, dtype).reshape(shape)
    if "..." in (tokens := _tokens(cell)):
        raise CellError("the array was printed with '...' for some of its values, which are lost")
    if dtype is not None and dtype.kind == "c":
        raise CellError("a complex array can be read only from its bytes")
    brackets = ",".join(token if token in "[]" else "0" for token in tokens)
    try:
        found = np.shape(json.loads(brackets.replace("[,", "[").replace(",]", "]")))
    except (ValueError, RecursionError):
        raise CellError("it is not one whole array, or its rows differ in length") from None
    values = to_numbers([token for token in tokens if token not in "[]"], dtype)
    if shape is not None and found not in (shape, (math.prod(shape),)):
        raise CellError(f"the array has shape {found}, not {shape}")
    return values.reshape(found if shape is None else shape)


def _tokens(cell: str) -> list[str]:
    return re.findall(r"[\[\]]|[^\[\],\s]+", _WRAPPING.sub(" ", cell))


def _number(cell: str, dtype: np.dtype) -> np.generic:
    shown = repr(cell if len(cell) <= 30 else cell[:30] + "…")
    if not (match := _NUMBER.fullmatch(cell)):
        raise CellError(f"{shown} is not a number" if cell else "the cell is empty")
    if (bits := match["bits"]) and dtype.kind == "f" and len(bits) == 2 * dtype.itemsize:
        return np.array([int(bits, 16)], f"u{dtype.itemsize}").view(dtype)[0]
    text = "nan" if bits else _TRUTHS.get(cell.lower(), cell).replace(",", ".").replace("−", "-")
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            value = abs(dtype.type(text))
        if not np.isinf(value) or "inf" in text.lower():
            return -value if text.startswith("-") else value  # a NaN has a sign too
    elif GROUPED.fullmatch(cell):
        raise CellError(f"{shown} may be in thousands; write it with no separator")
    else:
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        with contextlib.suppress(decimal.InvalidOperation):
            if low <= (number := decimal.Decimal(text)) <= high and number == int(number):
                return dtype.type(int(number))
    raise CellError(f"{shown} does not fit the type {dtype}")
