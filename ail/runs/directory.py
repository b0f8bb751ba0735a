"""The files of a run. No other module knows their names."""

import contextlib
import dataclasses
import json
import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import filelock
import numpy as np
import yaml

from ail.errors import InputError
from ail.files import open_npz, partial_path, replacing, writing
from ail.runs.archive import Archive
from ail.runs.formats import VERSIONS, check_version
from ail.runs.result import Result

Row = dict[str, Any]
Log = Literal["evaluations", "metrics"]


class RunDirectory:
    """Reads and writes one run. Each file is replaced in one step, or only appended to."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self.config_path = self.path / "config.yaml"
        self.policy_path = self.path / "policy.npz"
        self.curve_path = self.path / "curve.png"
        self._weights = self.path / "weights.npz"
        self._result = self.path / "result.json"
        self._checkpoint = self.path / "checkpoint.npz"

    @contextlib.contextmanager
    def lock(self) -> Iterator[None]:
        """Create the directory and keep other processes out. The lock dies with its process."""
        lock = filelock.FileLock(self.path / ".lock", blocking=False)
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
            except filelock.Timeout:
                raise InputError(
                    f"another process is running in {self.path}. Wait for it, or choose another "
                    "--out."
                ) from None
        try:
            yield
        finally:
            lock.release()

    def read_config(self) -> dict[str, Any] | None:
        """Return the run's settings, or None if no run has been started here."""
        if not self.config_path.exists():
            ours = (self.policy_path, self.curve_path, self._weights, self._result)
            for path in (*ours, self._checkpoint, self._log("evaluations"), self._log("metrics")):
                if path.exists():
                    raise InputError(
                        f"{self.path} holds {path.name} but no {self.config_path.name}, so it is "
                        "not a run to resume. Choose another --out."
                    )
            return None
        return _read_versioned(self.config_path, "config", yaml.safe_load)

    def write_config(self, config: Mapping[str, Any]) -> None:
        """Store the run's settings."""
        content = {"format_version": VERSIONS["config"], **config}
        _write_text(self.config_path, yaml.safe_dump(content, sort_keys=False))

    def read_result(self) -> Result | None:
        """Return how the run ended, or None if it has not."""
        if not self._result.exists():
            return None
        return Result(directory=self.path, **_read_versioned(self._result, "result", json.loads))

    def write_result(self, result: Result) -> None:
        """Mark the run as ended."""
        content = {"format_version": VERSIONS["result"], **dataclasses.asdict(result)}
        del content["directory"]
        _write_text(self._result, json.dumps(content, indent=2) + "\n")

    def rewind(self, logs: Mapping[Log, list[Row]]) -> None:
        """Put the logs back as a checkpoint knew them, and forget an earlier failure."""
        self._result.unlink(missing_ok=True)
        for name, rows in logs.items():
            _write_text(self._log(name), "".join(map(_line, rows)))

    def append(self, name: Log, row: Row) -> None:
        """Add a row to a log."""
        with writing(self._log(name)), self._log(name).open("a", encoding="utf-8") as file:
            file.write(_line(row))

    def read_log(self, name: Log) -> list[Row]:
        """Return a log's rows, less a last one that is still being written."""
        *whole, _ = self._log(name).read_text(encoding="utf-8").split("\n")
        return [json.loads(line) for line in whole]

    def read_checkpoint(self) -> Archive | None:
        """Return the latest checkpoint, if there is one."""
        return Archive.load(self._checkpoint, "checkpoint") if self._checkpoint.exists() else None

    def write_checkpoint(self, checkpoint: Archive) -> None:
        """Replace the checkpoint."""
        checkpoint.save(self._checkpoint, "checkpoint")

    def drop_checkpoint(self) -> None:
        """Free the disk that replay takes, once the run has ended."""
        for path in (self._checkpoint, partial_path(self._checkpoint)):
            if path.exists():
                path.unlink()

    def read_weights(self) -> dict[str, np.ndarray]:
        """Return every network's arrays by name."""
        with open_npz(self._weights) as archive:
            return dict(archive)

    def write_weights(self, weights: Mapping[str, Any]) -> None:
        """Store every network's arrays by name."""
        with replacing(self._weights) as file:
            np.savez(file, **weights)

    def _log(self, name: Log) -> Path:
        return self.path / f"{name}.jsonl"


def load_weights(run: str | os.PathLike[str]) -> dict[str, np.ndarray]:
    """Return every network of a run as {name: array}, such as `critic/q1/hidden_0/kernel`."""
    return RunDirectory(run).read_weights()


def _line(row: Row) -> str:
    """Return a row as strict JSON, which has no NaN or infinity: those become null."""
    finite = {
        key: None if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in row.items()
    }
    return json.dumps(finite) + "\n"


def _write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def _read_versioned(path: Path, kind: str, parse: Any) -> dict[str, Any]:
    try:
        content = parse(path.read_bytes())
    except (OSError, ValueError, yaml.YAMLError):
        raise InputError(f"{path} is damaged. Restore it, or choose another --out.") from None
    version = content.pop("format_version", None) if isinstance(content, dict) else None
    check_version(kind, version, path)
    return dict(content)
