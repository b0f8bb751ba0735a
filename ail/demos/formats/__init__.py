"""Tell a path's format from what is there. Each reader is imported only when it is needed."""

import re
import tarfile
from pathlib import Path

from ail.csv_files.sheet import encoding_of
from ail.demos.formats.guards import pickled, unread_format
from ail.demos.formats.npy import read_npy
from ail.demos.formats.npz import read_npz
from ail.demos.formats.table import read_csv
from ail.demos.recording import Recording
from ail.errors import InputError

_COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ")
_HDF5 = b"\x89HDF\r\n\x1a\n"
_PICKLE = re.compile(rb"\x80[\x02-\x05]|\([dl]p\d+\n|[\]}]q[\x00\x01]|c[\w.]+\n\w+\np\d+\n")
_ARROW = (b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")
_OTHERS = {
    rb"\x28\xb5\x2f\xfd": "a zstd-compressed file",
    rb"\x04\x22\x4d\x18": "an LZ4-compressed file",
    rb"\x78[\x01\x5e\x9c\xda].*\x00": "a zlib-compressed file, as joblib saves pickles",
    rb"7z\xbc\xaf|Rar!\x1a": "a 7-Zip or RAR archive",
    rb"\xd0\xcf\x11\xe0": "an old Excel workbook or another Office file",
    rb"SQLite format 3": "an SQLite database",
    rb"#ROSBAG|\x89MCAP": "a ROS recording",
    rb"CDF[\x01\x02\x05]": "a NetCDF file",
    rb"\x83\xaf\x70\xd1": "a Riegeli or ArrayRecord file, apart from its dataset's folder",
    rb".{4}\x00{4}\{\"": "a safetensors file",
    rb".{4}\x00{4}.{4}\x0a": "a TFRecord file, apart from its dataset's folder",
    rb".{4}ftyp|RIFF|\x89PNG|\xff\xd8\xff|GIF8": "a video or a picture",
    rb"\s*(\[\s*)?\{\s*\"": "JSON",
}
"""How the files of formats that have no reader here begin."""


def read_path(path: Path) -> Recording:
    """Return the episodes of a file or a folder."""
    return _read_folder(path) if path.is_dir() else _read_file(path)


def is_text(path: Path) -> bool:
    """Whether a path is a file that would be read as CSV."""
    start = _start(path) if path.is_file() else b""
    known = _PICKLE.match(start) or _other_format(start) or start.startswith(b"MATLAB ")
    return bool(start and encoding_of(start)) and not known


def _other_format(start: bytes) -> str | None:
    return next((kind for sign, kind in _OTHERS.items() if re.match(sign, start, re.S)), None)


def _start(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(8 * tarfile.BLOCKSIZE)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None


def _read_file(path: Path) -> Recording:
    start = _start(path)
    if start.startswith(_COMPRESSED) or start[257:262] == b"ustar":
        from ail.demos.formats.tar import read_tar

        return Recording(read_tar(path))
    if any(start.startswith(_HDF5, offset) for offset in (0, 512, 1024, 2048)):
        from ail.demos.formats.hdf5 import read_hdf5

        return read_hdf5(path)
    if start.startswith(b"PK"):
        return read_npz(path)
    if start.startswith(b"\x93NUMPY"):
        return read_npy(path)
    if start.startswith(_ARROW):
        from ail.demos.formats.arrow import read_tables

        return read_tables([path], path)
    if start.startswith(b"MATLAB 5.0 MAT-file"):
        from ail.demos.formats.matlab import read_mat

        return read_mat(path)
    if kind := _other_format(start):
        raise unread_format(path, kind)
    if _PICKLE.match(start):
        raise pickled(path)
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer, not the data. Run `git lfs pull`.")
    if is_text(path):
        return read_csv(path)
    raise InputError(
        f"{path} is {'in no format that ail knows' if start else 'empty'}. Give a NumPy, HDF5, "
        "MATLAB, Parquet or CSV file, a tar archive of logs, or a dataset's folder."
    )


def _read_folder(path: Path) -> Recording:
    if any((path / name).exists() for name in (".zgroup", ".zarray", "zarr.json")):
        raise unread_format(path, "a Zarr store")
    if (path / "state.json").exists() or (path / "dataset_dict.json").exists():
        from ail.demos.formats.arrow import read_imitation

        return read_imitation(path)
    if found := _minari_in(path):
        if len(found) > 1:
            names = ", ".join(str(data.parent.relative_to(path)) for data in found)
            raise InputError(f"{path} holds several datasets. Name one of them: {names}.")
        if (file := found[0] / "main_data.hdf5").exists():
            return _read_file(file)
        from ail.demos.formats.arrow import read_minari

        return read_minari(found[0])

    from ail.demos.formats import envlogger, rlds

    # TFDS keeps the logs that it prepared a dataset from under the same data directory.
    if not rlds.datasets_in(path) and any(path.rglob(envlogger.MARKER)):
        return Recording(envlogger.read_logs(path))
    if not rlds.datasets_in(path):
        if any(path.glob("*.npy")):
            return read_npy(path)
        # LeRobot and the Hugging Face Hub keep their tables under `data`.
        if tables := sorted(path.glob("data/**/*.parquet")) or sorted(path.glob("*.parquet")):
            from ail.demos.formats.arrow import read_tables

            return read_tables(tables, path)
    return Recording(rlds.read_rlds(path))


def _minari_in(path: Path) -> list[Path]:
    """Return the `data` folder of the dataset at `path`, or of those in the folders under it."""
    for pattern in ("", *("*/" * depth + "data/" for depth in range(4))):
        folders = sorted(file.parent for file in path.glob(pattern + "metadata.json"))
        if found := [
            data for data in folders if (data / "main_data.hdf5").exists() or (data / "0").is_dir()
        ]:
            return found
    return []
