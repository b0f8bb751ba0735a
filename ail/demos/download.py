"""Fetch one file of known checksum or content, with retries, resume and a progress bar."""

import hashlib
import time
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path

import requests
import urllib3
from rich import progress

from ail.demos.content import read_checked
from ail.errors import InputError
from ail.files import partial_path, writing
from ail.tasks import Download
from ail.terminal import CONSOLE

PAUSES = (1.0, 2.0, 4.0)
"""Seconds before each retry. A try that gets further than any before starts the count afresh."""
_TIMEOUTS = (10, 30)  # seconds to connect, and of silence after that
_WORTH_A_RETRY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class DownloadError(Exception):
    """The file could not be had. The message is the reason."""


class _PassingError(DownloadError):
    """A failure that another try may not meet."""


def download(remote: Download, path: Path) -> None:
    """Make `path` the verified file. The caller keeps other processes away from it."""
    if path.exists() and _is_sound(remote, path):
        return
    partial = partial_path(path)
    columns = (
        progress.TextColumn("downloading"),
        progress.BarColumn(bar_width=None),
        progress.DownloadColumn(),
        progress.TimeRemainingColumn(),
    )
    bar = progress.Progress(
        *columns, console=CONSOLE, transient=True, disable=not CONSOLE.is_terminal
    )
    task = bar.add_task("", total=remote.size)
    pauses, furthest = iter(PAUSES), 0
    with writing(path), bar:
        while True:
            try:
                _attempt(remote, partial, lambda size: bar.update(task, completed=size))
                partial.replace(path)
                return
            except _PassingError:
                if _size(partial) > furthest:
                    pauses, furthest = iter(PAUSES), _size(partial)
                if (pause := next(pauses, None)) is None:
                    raise
                time.sleep(pause)


def _attempt(remote: Download, partial: Path, show: Callable[[int], None]) -> None:
    resumed = _size(partial) > 0
    if _size(partial) < _most_bytes(remote):
        try:
            _receive(remote, partial, show)
        except requests.Timeout:
            raise _PassingError("the server did not answer in time") from None
        except requests.exceptions.SSLError:
            raise DownloadError("the server's certificate could not be verified") from None
        except requests.ConnectionError:
            raise _PassingError("there is no connection to the server") from None
        except requests.RequestException as error:
            raise DownloadError(str(error).rstrip(".")) from None
        except urllib3.exceptions.HTTPError:
            raise _PassingError("the connection kept dropping") from None
    if _size(partial) < remote.size and not remote.by_content:
        raise _PassingError(f"only {_size(partial):,} of its {remote.size:,} bytes arrived")
    if not _is_sound(remote, partial):
        partial.unlink()
        # What was resumed may have been the faulty part, so it gets a try from the start.
        fault = f"its {'content' if remote.by_content else 'SHA-256'} is not the published one"
        raise (_PassingError if resumed else DownloadError)(fault)


def _receive(remote: Download, partial: Path, show: Callable[[int], None]) -> None:
    headers = {"Accept-Encoding": "identity"}
    if have := _size(partial):
        headers["Range"] = f"bytes={have}-"
    with requests.get(remote.url, headers=headers, stream=True, timeout=_TIMEOUTS) as response:
        status = response.status_code
        if status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            partial.unlink(missing_ok=True)
            raise _PassingError(f"the server's file is shorter than {remote.size:,} bytes")
        if not response.ok:
            passing = status >= 500 or status in _WORTH_A_RETRY
            answer = f"the server answered {status} {response.reason}"
            raise (_PassingError if passing else DownloadError)(answer)
        if "html" in response.headers.get("Content-Type", ""):
            raise DownloadError("the server sent a page of HTML, as a proxy or a sign-in does")
        # A server that ignores ranges answers 200, with the whole file.
        with partial.open("ab" if status == HTTPStatus.PARTIAL_CONTENT else "wb") as file:
            while file.tell() <= _most_bytes(remote) and (piece := response.raw.read(2**16)):
                file.write(piece)
                show(file.tell())
    if _size(partial) > _most_bytes(remote):
        partial.unlink()
        raise DownloadError(f"it is larger than the published {remote.size:,} bytes")


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _most_bytes(remote: Download) -> int:
    return 4 * remote.size if remote.by_content else remote.size


def _is_sound(remote: Download, path: Path) -> bool:
    if remote.by_content:
        try:
            return bool(read_checked(path, remote))
        except InputError:
            return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == remote.sha256
