import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ail
from ail.cli.main import main

TYPES = ["?", "i1", "u1", "i4", "i8", "u8", "f2", "f4", "f8", "c8", "c16", ">f4", ">i2", ">c8"]
CLEAN = [["x[0]", "x[1]", "n"], ["1.5", "-2e-07", "3"], ["0.25", "4.0", "-1"]]


def assert_same_bits(found, wanted):
    assert list(found) == list(wanted)
    for name, values in wanted.items():
        assert (found[name].dtype, found[name].shape) == (values.dtype, values.shape)
        assert found[name].tobytes() == values.tobytes()


def written(path, rows, encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    path.write_bytes(text.getvalue().encode(encoding))
    return path


@st.composite
def tables(draw):
    rows, table = draw(st.integers(0, 3)), {}
    names = ["x", "X", "=cmd", 'a, "b"; c', "é[", "#", "index"]
    for name in draw(st.lists(st.sampled_from(names), min_size=1, max_size=3, unique=True)):
        dtype = np.dtype(draw(st.sampled_from(TYPES)))
        shape = (rows, *draw(st.lists(st.integers(0, 3), max_size=2)))
        size = int(np.prod(shape)) * dtype.itemsize
        bits = np.frombuffer(draw(st.binary(min_size=size, max_size=size)), "u1")
        table[name] = (bits % 2 if dtype.kind == "b" else bits).view(dtype).reshape(shape)
    return table


@given(table=tables())
def test_any_bits_come_back(tmp_path_factory, table):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    ail.write_table(path, table)
    assert_same_bits(ail.read_table(path), table)


def test_awkward_numbers_come_back_and_pandas_opens_the_file(tmp_path):
    table = {
        "plain": np.array([np.nan, -np.nan, -0.0, np.inf, 5e-324]),
        "twice": np.array([0x15AE43FD, 0, 1, 2, 0x7F7FFFFF], "u4").view("f4"),
        "signalling": np.array([0x7F800001, 0xFFC00001, 0, 0, 0], "u4").view("f4"),
        "large": np.full((5, 2), 2**64 - 1, "u8"),
    }
    ail.write_table(tmp_path / "t.csv", table)
    assert_same_bits(ail.read_table(tmp_path / "t.csv"), table)
    frame = pd.read_csv(tmp_path / "t.csv", index_col=0)
    assert list(frame) == ["plain", "twice", "signalling", "large[0]", "large[1]"]
    np.testing.assert_array_equal(frame["plain"][:4], table["plain"][:4])

    wide = {"x": np.longdouble([1, 2]) / 3}
    ail.write_table(tmp_path / "t.csv", wide)
    np.testing.assert_array_equal(ail.read_table(tmp_path / "t.csv")["x"], wide["x"], strict=True)


def test_the_reported_file_of_bytes_is_rescued(tmp_path):
    random = np.random.default_rng(0)
    table = {
        "input": random.integers(-(2**31), 2**31, (3, 18, 8, 8), np.int32),
        "policy": random.normal(size=(3, 1968)),
        "value": np.array([1, 0, -1]),
    }
    columns = {name: (values.dtype.name, values.shape[1:]) for name, values in table.items()}
    rows = [[row.tobytes() for row in rows] for rows in zip(*table.values(), strict=True)]
    old = written(tmp_path / "old.csv", rows)
    assert_same_bits(ail.read_table(old, columns=columns), table)
    mixed = [
        ["Input", "policy", "value"],
        *([*r[:2], v] for r, v in zip(rows, [1, 0, -1], strict=True)),
    ]
    other = written(tmp_path / "other.csv", mixed, delimiter=";")
    assert_same_bits(ail.read_table(other, columns=columns), table)

    flags = [
        f"--column={column}" for column in ("input=int32:18x8x8", "policy=f8:1968", "value=int64")
    ]
    for name, read in (("new.csv", ail.read_table), ("new.npz", lambda path: dict(np.load(path)))):
        assert main(["demos", "convert", str(old), str(tmp_path / name), *flags]) == 0
        assert_same_bits(read(tmp_path / name), table)

    with pytest.raises(ail.InputError, match=r"row 2, column 1 \(Input\): .* type and shape"):
        ail.read_table(other)
    with pytest.raises(ail.InputError, match=r"4,608 bytes, but int64 of shape .* takes 9,216"):
        ail.read_table(old, columns=columns | {"input": ("int64", (18, 8, 8))})


@given(content=st.binary(max_size=12))
def test_any_bytes_literal_gives_its_bytes(tmp_path_factory, content):
    path = written(tmp_path_factory.mktemp("bytes") / "t.csv", [[content, 1]])
    found = ail.read_table(path, {"x": ("u1", (len(content),)), "y": ("i8", ())})
    assert found["x"].tobytes() == content


@pytest.mark.parametrize("show", [str, repr, np.ndarray.tolist, list])
def test_printed_arrays_and_lists_are_read(show, tmp_path, caplog):
    arrays = np.arange(80, dtype=np.float32).reshape(2, 2, 20) / 4
    found = ail.read_table(
        written(tmp_path / "t.csv", [["x"], *([show(array)] for array in arrays)])
    )
    np.testing.assert_array_equal(found["x"], arrays)
    assert ("rounded" in caplog.text) == (show is not np.ndarray.tolist)


def comma(rows):
    return [[cell.replace(".", ",") for cell in row] for row in rows]


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (comma(CLEAN), {"delimiter": ";"}),
        (comma(CLEAN), {}),
        (CLEAN, {"delimiter": "\t", "encoding": "utf-16"}),
        (CLEAN, {"encoding": "utf-8-sig", "lineterminator": "\r"}),
        (CLEAN, {"delimiter": " ", "quoting": csv.QUOTE_ALL}),
        ([[], CLEAN[0], ["", "", ""], CLEAN[1], [], CLEAN[2], []], {}),
        ([["Größe of 3 März", "", ""], ["sep=,"], *CLEAN], {"encoding": "cp1252"}),
        ([["Exported", "2026"], *CLEAN], {}),
        ([[i, *row] for i, row in zip(["", 0, 1], CLEAN, strict=True)], {}),
        ([[i, *row, ""] for i, row in zip(["Unnamed: 0", 0, 1], CLEAN, strict=True)], {}),
    ],
)
def test_a_file_reads_alike_however_it_was_saved(rows, options, tmp_path):
    wanted = {"x": np.array([[1.5, -2e-7], [0.25, 4]]), "n": np.array([3, -1])}
    assert_same_bits(ail.read_table(written(tmp_path / "t.csv", rows, **options)), wanted)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["€", "−x", "角度", "b'x"])
def test_a_short_unicode_file_is_not_taken_for_another_encoding(name, encoding, tmp_path):
    path = written(tmp_path / "t.csv", [[name, "n"], [1, 2]], encoding)
    assert_same_bits(ail.read_table(path), {name: np.array([1]), "n": np.array([2])})


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("note", ["café".encode("cp1252"), "角度ポ".encode("shift_jis")])
def test_a_note_in_any_code_page_leaves_the_numbers_alone(note, mark, tmp_path):
    (tmp_path / "t.csv").write_bytes(mark + b"x[0],x[1],note\n1,2," + note + b"\n")
    assert ail.read_table(tmp_path / "t.csv", {"x": ("i8", (2,))})["x"].tolist() == [[1, 2]]


def test_a_file_longer_than_a_chunk(tmp_path, monkeypatch):
    monkeypatch.setattr("ail.csv_files.read.CHUNK_CELLS", 6)
    rows = [["n", "x"], *([i, i] for i in range(7)), [7, 0.5]]
    wanted = {"n": np.arange(8), "x": np.r_[:7, 0.5]}
    assert_same_bits(ail.read_table(written(tmp_path / "t.csv", rows)), wanted)
    with pytest.raises(ail.InputError, match=r"row 10, column 2 \(x\): the array has shape"):
        ail.read_table(written(tmp_path / "t.csv", [*rows, [8, [1, 2]]]))


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("a,b\n1,2\n\n3,x\n", None, r"row 4, column 2 \(b\): 'x' is not a number"),
        ("a,b\nx,y\n1,2\n", None, r"row 2, column 1 \(a\): 'x' is not"),
        ("a,b\n1,\n3,4\n", None, r"row 2, column 2 \(b\): the cell is empty"),
        ('a\n1\n""\n3\n', None, r"row 3, column 1 \(a\): the cell is empty"),
        ("a,b\n1,2\n1_0,2\n", None, "'1_0' is not a number"),
        ("a,b\n1,2\n3\n", None, "row 3: it has 1 cells, but the header has 2"),
        ("a,b\n1,5,2,5\n", None, "row 2: it has 4 cells"),
        ("a;b\n1.5;1,234\n", None, "decimal point at row 2, column 1 .* comma at row 2, column 2"),
        ("a,a\n1,2\n", None, "columns of 'a' repeat"),
        ("a[0],a[2]\n1,2\n", None, "leave a gap"),
        ("a\n[1 2 ... 9]\n", None, r"row 2, column 1 \(a\): .*'\.\.\.'.* lost"),
        ("a\n[1 2]\n[1]\n", None, r"row 3, .* shape \(1,\), not \(2,\)"),
        ("a\n[[1] [1 2]]\n", None, "rows differ in length"),
        ("a,b\n[1],2\n[__import__('os').getpid()],2\n", None, "row 3.* is not a number"),
        ("b'\\x00',1\nb'\\x0',1\n", {"a": ("u1", ()), "b": ("i8", ())}, "row 2, column 1: .* cut"),
        ("a\n300\n", {"a": ("int8", ())}, "'300' does not fit the type int8"),
        ("a\n1.5\n", {"a": ("int8", ())}, "does not fit"),
        ("a\n1e40\n", {"a": ("float32", ())}, "does not fit"),
        ("a\n1\n", {"b": ("int8", ())}, "no single column 'b'. It has: a"),
        ("a\n1\n", {"a": ("object", ())}, "Give a numeric type"),
        ("1,2\n", None, "has no header"),
        ("0,1,2\n", {"a": ("i8", (2,))}, "3 cells in a row, but the columns given take 2"),
        ("", None, "is empty"),
        ("a\0,\0b\0", None, "is not text"),
        ('"ail table 2 {}",a\n0,1\n', None, "format version 2"),
        ('"ail table 1 {""a"": [""f8"", [999999999]]}",a\n0,1\n', None, "more columns"),
    ],
)
def test_a_bad_file_is_refused_by_name(text, columns, message, tmp_path):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(ail.InputError, match=message):
        ail.read_table(tmp_path / "t.csv", columns)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"a": [1, 2], "b": [1]}, "a has 2, b has 1"),
        ({"a": ["x"]}, "Give numbers"),
        ({"a": [[1], [1, 2]]}, "differ in shape"),
        ({"a": [[1]], "a[0]": [1]}, r"both be called a\[0\]"),
        ({}, "has none"),
    ],
)
def test_a_bad_table_leaves_the_file_as_it_was(table, message, tmp_path):
    (tmp_path / "t.csv").write_text("kept")
    with pytest.raises(ail.InputError, match=message):
        ail.write_table(tmp_path / "t.csv", table)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


PIECES = [*",;\t \n\"'[]().\\#-", "b'", "\\x00", "1", "2.5", "e9", "nan", "obs", "a", "_0", "..."]


@given(
    start=st.sampled_from(["", "obs,a\n", "obs_0;obs_1;done\n1;2;0\n", "obs,a\n[1 2],3\n"]),
    pieces=st.lists(st.sampled_from([*PIECES, "array(", "nan(0x7c01)", "\n1,2\n"]), max_size=14),
    kind=st.sampled_from(TYPES),
    shape=st.sampled_from([(), (0,), (2,)]),
)
def test_any_text_is_read_or_refused(tmp_path_factory, start, pieces, kind, shape):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_text(start + "".join(pieces))
    for columns in (None, {"obs": (kind, shape), "a": ("f8", ())}):
        try:
            assert len(set(map(len, ail.read_table(path, columns).values()))) <= 1
        except ail.InputError as error:
            assert str(path) in str(error)  # noqa: PT017
    try:
        assert all(np.isfinite(episode.observations).all() for episode in ail.load_demos(path))
    except ail.InputError as error:
        assert str(path) in str(error)  # noqa: PT017
