"""Tell a path's format from what is there. Each reader is imported only when it is needed."""

import re
import tarfile
from pathlib import Path

from ail.csv_files.sheet import encoding_of
from ail.demos.formats.guards import pickled
from ail.demos.formats.npz import read_npz
from ail.demos.formats.table import read_csv
from ail.demos.recording import Recording
from ail.errors import InputError

_COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ")
_HDF5 = b"\x89HDF\r\n\x1a\n"
_PICKLE = re.compile(rb"\x80[\x02-\x05]|\([dl]p\d+\n|[\]}]q[\x00\x01]|c[\w.]+\n\w+\np\d+\n")


def read_path(path: Path) -> Recording:
    """Return the episodes of a file or a folder."""
    return _read_folder(path) if path.is_dir() else _read_file(path)


def is_text(path: Path) -> bool:
    """Whether a path is a file that would be read as CSV."""
    start = _start(path) if path.is_file() else b""
    return bool(start and encoding_of(start)) and not _PICKLE.match(start)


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
    if _PICKLE.match(start) or (start.startswith(b"\x93NUMPY") and b"'|O'" in start[:128]):
        raise pickled(path)
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer, not the data. Run `git lfs pull`.")
    if is_text(path):
        return read_csv(path)
    raise InputError(
        f"{path} is {'damaged, or in no format that ail reads' if start else 'empty'}. Give a .npz "
        "archive, an HDF5 file, a CSV file in UTF-8, a tar archive of logs, or a dataset's folder."
    )


def _read_folder(path: Path) -> Recording:
    if (path / "state.json").exists():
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
    return Recording(rlds.read_rlds(path))


def _minari_in(path: Path) -> list[Path]:
    """Return the `data` folder of the dataset at `path`, or of those in the folders under it."""
    for pattern in ("", *("*/" * depth + "data/" for depth in range(4))):
        folders = sorted(file.parent for file in path.glob(pattern + "metadata.json"))
        if found := [
            own for own in folders if (own / "main_data.hdf5").exists() or (own / "0").is_dir()
        ]:
            return found
    return []
