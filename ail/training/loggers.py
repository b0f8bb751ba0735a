"""Where a run's rows go besides its own logs: TensorBoard, or a logger of the user's."""

import math
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol

from ail.errors import missing_extra
from ail.files import writing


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


class Padded:
    """Gives a logger the same names in every row, since Acme's CSV keeps only the first row's."""

    def __init__(self, logger: Logger, names: Iterable[str]) -> None:
        self._logger, self._blank = logger, dict.fromkeys(names, math.nan)

    def write(self, data: Mapping[str, Any], /) -> None:
        """Pass a row on, with NaN for what it lacks."""
        self._logger.write({**self._blank, **data})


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
