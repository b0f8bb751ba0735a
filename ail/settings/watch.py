"""Note which of the user's files this process runs and reads, through Python's audit events."""

import collections
import contextlib
import functools
import os
import sys
import sysconfig
from pathlib import Path
from types import FrameType
from typing import Any

from ail.machine.host import cache_folder

_PACKAGE = Path(__file__).resolve().parents[1]
_LIBRARIES = {"site-packages", "dist-packages", "__pycache__"}
_SYSTEM = (sysconfig.get_path("stdlib"), "/proc", "/sys", "/dev")
_KEEP_CACHES = ("jax._src.compiler", "linecache")
"""Modules that open files of their own while the user's code is waiting for them."""
_ONLY_READ_RESULTS = ("acme.py", "analysis", "cli", "export", "identity", "sweeps", "video")

OUR_TEXTS = {
    path: path.read_bytes()
    for path in sorted([*_PACKAGE.rglob("*.py"), *_PACKAGE.rglob("*.cc")])
    if path.relative_to(_PACKAGE).parts[0] not in _ONLY_READ_RESULTS
}
"""ail's own training code, as this process found it."""
as_loaded: dict[Path, bytes] = {}
"""The `state_of` each file when it was last run or read."""
reads: dict[Path, set[Path]] = collections.defaultdict(set)
"""The files that each of the user's modules has run or read, by its own."""
written: set[Path] = set()
"""The files that those modules have written, which are no input of theirs."""


def users_file(name: Any) -> Path | None:
    """Return the path of a file, unless it is ail's, a library's or the system's."""
    if not isinstance(name, str | bytes | os.PathLike):
        return None
    path = _users(os.path.abspath(os.fsdecode(name)))
    return path if path and os.path.isfile(path) else None


def state_of(path: Path) -> bytes:
    """Return a module's text, or else what changes whenever the file does."""
    if path.suffix == ".py":
        return path.read_bytes()
    found = path.stat()
    return repr((found.st_ino, found.st_size, found.st_ctime_ns)).encode()


def events() -> int:
    """Return a number that grows whenever a further file has been read or written."""
    return sum(map(len, list(reads.values()))) + len(written)


@functools.lru_cache(8192)
def _users(name: str) -> Path | None:
    if not _LIBRARIES.isdisjoint(name.split(os.sep)):
        return None
    path, others = Path(name).resolve(), (_PACKAGE, cache_folder(), *_SYSTEM)
    return None if any(path.is_relative_to(Path(other).resolve()) for other in others) else path


def _reader(frame: FrameType | None) -> Path | None:
    """Return the innermost module of the user's at work, if it is being imported or ail called it.

    What a script or a notebook does before and after a run is no part of that run.
    """
    found = None
    while frame:
        module, imported = frame.f_globals.get("__name__") or "", frame.f_code.co_name == "<module>"
        if not found and (module in _KEEP_CACHES or module == __name__):
            return None
        file = users_file(frame.f_globals.get("__file__"))
        if not (found or file) and imported:  # a library is being imported
            return None
        found = found or file
        if found and (module.startswith("ail.") or (file and imported and module != "__main__")):
            return found
        frame = frame.f_back
    return None


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "exec"):
        return
    with contextlib.suppress(OSError, ValueError):  # whoever opens the file will be told
        if event == "exec":
            if path := users_file(getattr(arguments[0], "co_filename", None)):
                as_loaded[path] = state_of(path)
                if reader := _reader(sys._getframe(1)):
                    reads[reader].add(path)
        elif not isinstance(arguments[0], int):
            path = _users(os.path.abspath(os.fsdecode(arguments[0])))
            if not (path and (reader := _reader(sys._getframe(1)))):
                return
            if arguments[2] & os.O_CREAT:
                written.add(path)
            elif path.is_file():
                reads[reader].add(path)
                if path.suffix != ".py":
                    as_loaded[path] = state_of(path)


for _module in list(sys.modules.values()):  # such as the plug-in that is importing ail
    if _path := users_file(vars(_module).get("__file__") if hasattr(_module, "__dict__") else None):
        as_loaded[_path] = state_of(_path)
sys.addaudithook(_hear)
