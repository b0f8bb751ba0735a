"""Tar archives of EnvLogger logs, plain or compressed."""

import lzma
import shutil
import tarfile
import tempfile
import zlib
from pathlib import Path, PureWindowsPath

from ail.data.episode import Episode
from ail.demos.formats.envlogger import FILES, read_logs
from ail.errors import InputError
from ail.files import writing

MAX_UNPACKED = 16 * 2**30
_DAMAGE = (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, OSError)


def read_tar(path: Path) -> list[Episode]:
    """Return the episodes of every log in an archive, at whatever depth."""
    with writing(Path(tempfile.gettempdir())), tempfile.TemporaryDirectory() as folder:
        try:
            _unpack(path, Path(folder))
        except _DAMAGE as error:
            if getattr(error, "errno", None):  # the system's complaint, not a decompressor's
                raise
            raise InputError(
                f"{path} is cut short, or is no tar archive. Fetch it again, or unpack it."
            ) from None
        return read_logs(Path(folder), shown_as=path)


def _unpack(path: Path, folder: Path) -> None:
    """Copy out the files that a log is read from. Nothing else, and no link, is ever created."""
    unpacked = 0
    with tarfile.open(path) as archive:
        for member in archive:
            name = PureWindowsPath(member.name)  # which knows both kinds of slash, and drives
            if name.anchor or ".." in name.parts or not (member.isfile() or member.isdir()):
                raise InputError(
                    f"{path} holds '{member.name}', which is a link or points outside the folder. "
                    "Use an archive of plain files."
                )
            if (unpacked := unpacked + member.size) > MAX_UNPACKED:
                raise InputError(f"{path} unpacks to over 16 GiB. Unpack it, and give the folder.")
            if name.name in FILES and (source := archive.extractfile(member)):
                target = folder.joinpath(*name.parts)
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(source, file)
        # `tarfile` takes a cut between members for the end, and stops short of gzip's checksum.
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("its end marker is missing")
        while archive.fileobj.read(2**20):
            pass
