"""Find the header and the rows of a CSV file, whatever program and locale saved it."""

import codecs
import contextlib
import csv
import io
import itertools
import logging
import re
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TextIO

from ail.csv_files.packed import is_value
from ail.errors import InputError

log = logging.getLogger(__name__)

Row = tuple[int, list[str]]
"""Its number, as a spreadsheet counts, and its cells."""

_DELIMITERS = ",;\t| "
_SAMPLE_ROWS, _SAMPLE_CELLS = 30, 200
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Sheet(NamedTuple):
    """An open file. Every one of `rows`, of which `first` is a copy, has the same width."""

    path: Path
    header: list[str] | None
    first: list[str] | None
    rows: Iterator[Row]
    dialect: tuple[str, str] | None = None
    """The file's encoding and delimiter."""
    start: int = 0
    """The number of the row that `first` is."""


def encoding_of(start: bytes) -> str | None:
    """Return the encoding of a file that begins so, or None if it is not text."""
    encoding = "utf-16" if start.startswith(_UTF16_MARKS) else "utf-8-sig"
    text = start.decode(encoding, errors="replace")
    return None if re.search(r"[\x00-\x08\x0e-\x19]", text) else encoding


@contextlib.contextmanager
def open_sheet(path: Path) -> Iterator[Sheet]:
    """Open a CSV file past any title above its header."""
    usual_limit = csv.field_size_limit(2**31 - 1)  # a cell may hold a large array
    try:
        with path.open("rb") as raw:
            if not (encoding := encoding_of(raw.read(4096))):
                raise InputError(
                    f"{path} is not text in a known encoding. Save it as CSV in UTF-8."
                )
            # Numbers are ASCII, so a name in an unknown code page need not stop the reading.
            with io.TextIOWrapper(raw, encoding, errors="replace", newline="") as file:
                delimiter = max(_DELIMITERS, key=lambda mark: _fitness(file, mark, path))
                sheet = _sheet(path, _rows(file, delimiter, path))
                yield sheet._replace(dialect=(encoding, delimiter))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    finally:
        csv.field_size_limit(usual_limit)


def _rows(file: TextIO, delimiter: str, path: Path) -> Iterator[Row]:
    """Yield the rows that hold anything, if only the `""` that pandas writes for a lone NaN."""
    file.seek(0)
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            if any(map(str.strip, cells)) or cells == [""]:
                yield number, cells
    except csv.Error as error:
        raise InputError(f"{path}, row {number + 1}: a quote is out of place ({error}).") from None


def _fitness(file: TextIO, delimiter: str, path: Path) -> tuple[float, int]:
    """Return the share of a sample's cells that are values, and then how many there are."""
    sample: list[list[str]] = []
    with contextlib.suppress(InputError):
        for _, cells in itertools.islice(_rows(file, delimiter, path), _SAMPLE_ROWS):
            sample.append(_filled(cells)[:_SAMPLE_CELLS])
    cells = [cell for row in sample[len(sample) // 2 :] for cell in row]
    values = sum(map(is_value, cells))
    return (values / len(cells), values) if values else (0, 0)


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def _sheet(path: Path, rows: Iterator[Row]) -> Sheet:
    rows = itertools.dropwhile(lambda row: not _filled(row[1]), rows)
    sample = list(itertools.islice(rows, _SAMPLE_ROWS))
    if not sample:
        raise InputError(f"{path} is empty. Check the path.")
    usual = statistics.median_high(len(_filled(cells)) for _, cells in sample)
    if usual > 1:
        sample = [row for row in sample if _filled(row[1])]
        rows = (row for row in rows if _filled(row[1]))

    def is_data(row: Row) -> bool:
        filled = _filled(row[1])
        cells = filled[:_SAMPLE_CELLS]
        lead = 2 * sum(map(is_value, cells)) - len(cells)  # of the values over the rest
        is_comment = bool(cells) and cells[0].startswith("#")
        is_title = 0 < len(filled) < usual and (lead == 0 or (len(filled) == 1 and usual > 2))
        return lead >= 0 and not (is_comment or is_title)

    # Above the data stand titles and the header, which is the widest of them.
    above = list(itertools.takewhile(lambda row: not is_data(row), sample))
    widths = [len(_filled(cells)) for _, cells in above]
    if not above or 2 * max(widths) < usual:
        header, sample = None, sample[len(above) :]
        if above:
            log.warning("%s: all before row %d is taken for a title.", path, sample[0][0])
        if usual > 1 and sample[0][1] == list(map(str, range(usual))):
            log.warning("%s: row %d is read as data, but may be a header.", path, sample[0][0])
    else:
        place = widths.index(max(widths))
        header, sample = _names(sample[place][1]), sample[place + 1 :]
    width = len(header or _trimmed(sample[0][1]))
    even = (_even(path, row, width, header) for row in itertools.chain(sample, rows))
    start, first = _even(path, sample[0], width, header) if sample else (0, None)
    return Sheet(path, header, first, even, start=start)


def _names(cells: list[str]) -> list[str]:
    """Tidy a header, which `numpy.savetxt` starts with #."""
    names = [cell.strip() for cell in _trimmed(cells)]
    return names[1:] if names[0] == "#" and len(names) > 1 else [names[0].lstrip("# "), *names[1:]]


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max(place for place, cell in enumerate(cells) if cell.strip() or not place) + 1]


def _even(path: Path, row: Row, width: int, header: list[str] | None) -> Row:
    number, cells = row
    if len(cells) < width or _filled(cells[width:]):
        raise InputError(
            f"{path}, row {number}: it has {len(cells)} cells, but the "
            f"{'header' if header else 'first row'} has {width}. Mend the row, or save the file "
            "again with one separator and with decimal points."
        )
    return row
