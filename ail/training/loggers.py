"""Where a run's rows go besides its own logs. No fault in any of them may cost a result."""

import contextlib
import logging
import math
import queue
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

from ail.errors import missing_extra
from ail.files import writing

_log = logging.getLogger(__name__)

_CLOSING_SECONDS = 60


class Logger(Protocol):
    """Anything with the `write` of Acme's loggers."""

    def write(self, data: Mapping[str, Any], /) -> None:
        """Take in a row of numbers, one of which is `step`."""


def labelled(log: str, row: Mapping[str, Any]) -> dict[str, Any]:
    """Return a row of a log with names that say which, and without its empty values."""
    prefix = "eval/" if log == "evaluations" else "train/"
    values = {
        prefix + name: value for name, value in row.items() if name != "step" and value is not None
    }
    return {"step": row["step"], **values}


class Guarded:
    """Writes to the user's logger until that first fails."""

    def __init__(self, logger: Logger, names: Iterable[str]) -> None:
        self._logger: Logger | None = logger
        self._blank = dict.fromkeys(names, math.nan)

    def write(self, data: Mapping[str, Any], /) -> None:
        """Pass a row on with NaN for what it lacks, as Acme's CSV keeps the first row's names."""
        if logger := self._logger:
            self._logger = None
            with _surviving("the logger"):
                logger.write({**self._blank, **data})
                self._logger = logger


class Background:
    """Opens, feeds and closes a logger in a thread, where it may fail or hang and do no harm."""

    def __init__(self, name: str, open_logger: Callable[[], Any]) -> None:
        self._name, self._rows = name, queue.SimpleQueue[Mapping[str, Any] | None]()
        self._thread = threading.Thread(target=self._serve, args=[open_logger], daemon=True)
        self._thread.start()

    def write(self, data: Mapping[str, Any], /) -> None:
        """Queue a row."""
        self._rows.put(data)

    def close(self) -> None:
        """Wait, though not for long, until every row is written."""
        self._rows.put(None)
        self._thread.join(_CLOSING_SECONDS)
        if self._thread.is_alive():
            _log.warning("%s does not answer, so it may lack the last rows.", self._name)

    def _serve(self, open_logger: Callable[[], Any]) -> None:
        with _surviving(self._name), contextlib.closing(open_logger()) as logger:
            while row := self._rows.get():
                logger.write(row)


@contextlib.contextmanager
def _surviving(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _log.warning("%s has failed with %r. The run goes on without it.", name, error)


def summary_writer() -> Any:
    """Return the class that writes TensorBoard's files, or say how to get it."""
    try:
        from tensorboardX import SummaryWriter
    except ImportError:
        raise missing_extra("log.tensorboard", "tensorboard") from None
    return SummaryWriter


class TensorBoard:
    """Writes a folder afresh, so that a resumed run shows no step twice."""

    def __init__(self, folder: Path) -> None:
        with writing(folder):
            shutil.rmtree(folder, ignore_errors=True)
            self._writer = summary_writer()(str(folder), flush_secs=10)

    def write(self, data: Mapping[str, Any], /) -> None:
        """Add each number under its name."""
        for name in data.keys() - {"step"}:
            self._writer.add_scalar(name, data[name], data["step"])

    def close(self) -> None:
        """Write what is pending."""
        self._writer.close()
