"""Arrow reads a large clean file as Python would, and leaves any other to it."""

import numpy as np
import pytest

import ail
from ail.csv_files import clean
from tests.helpers import assert_same_columns, flat, make_episode


@pytest.fixture
def both(monkeypatch):
    """Return what a reader gives without Arrow and with it, and whether Arrow's result was used."""
    read_clean, results = clean.read_clean, []

    def watched(*arguments, **options):
        results.append(read_clean(*arguments, **options))
        return results[-1]

    def attempt(read, least):
        monkeypatch.setattr("ail.csv_files.read.LARGE_BYTES", least)
        try:
            return {name: (v.dtype, v.shape, v.tobytes()) for name, v in read().items()}
        except ail.InputError as error:
            return str(error)

    monkeypatch.setattr(clean, "read_clean", watched)
    return lambda read: (attempt(read, np.inf), attempt(read, 0), results[-1] is not None)


@pytest.mark.parametrize(
    ("text", "quickly"),
    [
        ("a,b[0],b[1],c\n1,0,0.1,True\n2,3,1e-320,false\n", True),
        ("\ufeffA title\r\n\r\na;b;c\r\n1;2.5;3\r\n4;5;6\r\n\r\n", True),
        ("a,b\n1,2\n\n3,4\n", False),
        ("a;b\n1;2,5\n3;4\n", False),
        ("a,b\n1,18446744073709551615\n3,4\n", False),
        ("a,b\n1,-nan\n3,1e999\n", False),
        ("a,b\n1,2\n3,\n", False),
        ("a,b\n1,2\n3,four\n", False),
        ('a,b\n1,"[1, 2]"\n3,"[3, 4]"\n', False),
    ],
)
def test_a_table_reads_alike_either_way(text, quickly, both, tmp_path):
    (tmp_path / "a.csv").write_bytes(text.encode())
    slow, quick, used = both(lambda: ail.read_table(tmp_path / "a.csv"))
    assert (quick, used) == (slow, quickly)


def test_written_demonstrations_keep_every_bit(both, tmp_path):
    columns = flat([make_episode(30, True), make_episode(20, seed=1)])
    ail.write_table(tmp_path / "a.csv", columns)
    assert both(lambda: flat(ail.load_demos(tmp_path / "a.csv")))[2]
    assert_same_columns(flat(ail.load_demos(tmp_path / "a.csv")), columns)


def test_an_empty_cell_is_named_by_its_row(both, tmp_path):
    (tmp_path / "a.csv").write_text("Title\nobs,action,done\n1,2,False\n,3,False\n4,5,True\n")
    slow, quick, used = both(lambda: flat(ail.load_demos(tmp_path / "a.csv")))
    assert "row 4, column 1" in quick
    assert (quick, used) == (slow, True)
