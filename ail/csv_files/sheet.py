"""Find the header and the rows of a CSV file, whatever program and locale saved it."""

import contextlib
import csv
import functools
import itertools
import logging
import math
import re
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TextIO

import charset_normalizer

from ail.csv_files.cells import is_value
from ail.errors import InputError

log = logging.getLogger(__name__)

Row = tuple[int, list[str]]
"""Its number, as a spreadsheet counts, and its cells."""

# A table is no prose: judged by how much it looks like a language, even ASCII is taken for UTF-16.
# Latin-1 stands for every code page, since they all spell numbers alike.
_detect = functools.partial(
    charset_normalizer.from_path,
    cp_isolation=["utf_8", "utf_16", "latin_1"],
    steps=1,
    chunk_size=1,
    threshold=math.inf,
    preemptive_behaviour=False,
)
_SAMPLE_ROWS, _SAMPLE_CELLS = 30, 200


class Sheet(NamedTuple):
    """An open file. Every one of `rows`, of which `first` is a copy, has the same width."""

    path: Path
    header: list[str]
    first: list[str]
    rows: Iterator[Row]


@contextlib.contextmanager
def open_sheet(path: Path) -> Iterator[Sheet]:
    """Open a CSV file past any title above its header."""
    usual_limit = csv.field_size_limit(2**31 - 1)  # a cell may hold a large array
    try:
        with path.open(encoding=_detect(path)[0].encoding, newline="") as file:
            delimiter = max(",;\t| ", key=lambda mark: _fitness(_rows(file, mark, path)))
            yield _sheet(path, _rows(file, delimiter, path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    finally:
        csv.field_size_limit(usual_limit)


def _rows(file: TextIO, delimiter: str, path: Path) -> Iterator[Row]:
    """Yield the rows that hold anything, if only the `""` that pandas writes for a lone NaN."""
    file.seek(0)
    if re.search(r"[\x00-\x08\x0e-\x19]", file.read(4096)):
        raise InputError(f"{path} is not text, or is in no format that ail knows. Save it as CSV.")
    file.seek(0)
    lines, number = (line.removeprefix("\ufeff").removeprefix("ï»¿") for line in file), 0
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for number, cells in enumerate(reader, 1):
            if any(map(str.strip, cells)) or cells == [""]:
                yield number, cells
    except csv.Error as error:
        raise InputError(f"{path}, row {number + 1}: a quote is out of place ({error}).") from None


def _fitness(rows: Iterator[Row]) -> tuple[float, int]:
    """Return the share of a sample's cells that are values, and then how many there are."""
    sample: list[list[str]] = []
    with contextlib.suppress(InputError):
        sample.extend(_filled(cells) for _, cells in itertools.islice(rows, _SAMPLE_ROWS))
    values = [is_value(cell) for row in sample[len(sample) // 2 :] for cell in row[:_SAMPLE_CELLS]]
    return sum(values) / max(1, len(values)), sum(values)


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def _sheet(path: Path, rows: Iterator[Row]) -> Sheet:
    rows = itertools.dropwhile(lambda row: not _filled(row[1]), rows)
    if not (sample := list(itertools.islice(rows, _SAMPLE_ROWS))):
        raise InputError(f"{path} is empty. Check the path.")
    usual = statistics.median_high(len(_filled(cells)) for _, cells in sample)

    def is_heading(row: Row) -> bool:
        cells = (filled := _filled(row[1]))[:_SAMPLE_CELLS]
        lead = 2 * sum(map(is_value, cells)) - len(cells)  # of the values over the rest
        is_title = len(filled) < usual and (lead == 0 or (len(filled) == 1 and usual > 2))
        return (lead < 0 or is_title or cells[0].startswith("#")) if cells else usual > 1

    # Above the data stand titles and the header, which is the widest of them.
    widths = [len(_filled(cells)) for _, cells in itertools.takewhile(is_heading, sample)]
    if widths and 2 * max(widths) >= usual:
        place = widths.index(max(widths))
        header, sample = _trimmed(sample[place][1]), sample[place + 1 :]
        # `numpy.savetxt` starts a header with #.
        header = header[1:] if header[0] == "#" and header[1:] else header
        header[0] = header[0].lstrip("# ")
    else:
        header, sample = [], sample[len(widths) :]
        if widths or (usual > 1 and sample[0][1] == list(map(str, range(usual)))):
            log.warning("%s has no header, and its data starts at row %d.", path, sample[0][0])
    width = len(header or _trimmed(sample[0][1]))
    rows = (row for row in itertools.chain(sample, rows) if usual <= 1 or row[1] != [""])
    even = (_even(path, row, width, "header" if header else "first row") for row in rows)
    first = list(itertools.islice(even, 1))
    return Sheet(path, header, first[0][1] if first else [], itertools.chain(first, even))


def _trimmed(cells: list[str]) -> list[str]:
    last = max((place for place, cell in enumerate(cells) if cell.strip()), default=0)
    return [cell.strip() for cell in cells[: last + 1]]


def _even(path: Path, row: Row, width: int, top: str) -> Row:
    number, cells = row
    if len(cells) != width and (len(cells) < width or _filled(cells[width:])):
        raise InputError(
            f"{path}, row {number}: it has {len(cells)} cells, but the {top} has {width}. Mend "
            "the row, or save the file again with one separator and with decimal points."
        )
    return row if len(cells) == width else (number, cells[:width])
