"""The files of a run. No other module knows their names."""

import contextlib
import dataclasses
import functools
import json
import math
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import yaml

from ail.errors import InputError
from ail.files import locked, open_npz, partial_path, replacing, write_text, writing
from ail.runs.archive import Archive
from ail.runs.formats import check_types, damaged, read_versioned
from ail.runs.migrations import VERSIONS
from ail.runs.result import Result

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # the first is ten times as quick

Row = dict[str, Any]
Log = Literal["evaluations", "metrics"]


class Code(NamedTuple):
    """The hash of each file that a run has loaded, and the folders that its modules were in."""

    hashes: dict[str, str]
    folders: list[str]


def _file(name: str) -> functools.cached_property[Path]:
    return functools.cached_property(lambda run: run.path / name)


class RunDirectory:
    """Reads and writes one run. Each file is replaced in one step, or only appended to."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = (path if isinstance(path, Path) else Path(path)).expanduser()

    # Paths are made when asked for, since a large sweep's status opens only the results.
    config_path = _file("config.yaml")
    policy_path = _file("policy.npz")
    curve_path = _file("curve.png")
    tensorboard_path = _file("tensorboard")
    wandb_path = _file("wandb.json")
    _code = _file("code.json")
    _weights = _file("weights.npz")
    _result = _file("result.json")
    _checkpoint = _file("checkpoint.npz")
    _kept = _file("checkpoint-kept.npz")

    def lock(self) -> contextlib.AbstractContextManager[None]:
        """Create the directory and keep other processes out, or raise `BusyError`."""
        return locked(self.path)

    def exists(self) -> bool:
        """Whether the folder holds a run, or what is left of one."""
        return any(path.exists() for path in (self.config_path, self._log("evaluations")))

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
        return read_versioned(self.config_path, "config", lambda text: yaml.load(text, _LOADER))

    def write_config(self, config: Mapping[str, Any]) -> None:
        """Store the run's settings."""
        content = {"format_version": VERSIONS["config"], **config}
        write_text(self.config_path, yaml.safe_dump(content, sort_keys=False))

    def read_code(self) -> Code | None:
        """Return which code the run was made by, which releases before 0.2 did not record."""
        if not self._code.exists():
            return None
        content = read_versioned(self._code, "code", json.loads)
        check_types(content, Code.__annotations__, self._code)
        if content.keys() != set(Code._fields):
            raise damaged(self._code)
        return Code(**content)

    def write_code(self, code: Code) -> None:
        """Store which code the run is made by."""
        content = {"format_version": VERSIONS["code"], **code._asdict()}
        write_text(self._code, json.dumps(content, indent=2) + "\n")

    def read_result(self) -> Result | None:
        """Return how the run ended, or None if it has not."""
        if not self._result.exists():
            return None
        content = read_versioned(self._result, "result", json.loads)
        check_types(content, Result.__annotations__, self._result)
        try:
            return Result(directory=self.path, **content)
        except TypeError:
            raise damaged(self._result) from None

    def write_result(self, result: Result) -> None:
        """Mark the run as ended."""
        content = {"format_version": VERSIONS["result"], **dataclasses.asdict(result)}
        del content["directory"]
        write_text(self._result, json.dumps(content, indent=2) + "\n")

    def forget_failure(self) -> None:
        """Make a run that has failed one that has yet to end."""
        if (result := self.read_result()) and result.status == "failed":
            with writing(self._result):
                self._result.unlink()

    def rewind(self, logs: Mapping[Log, list[Row]]) -> None:
        """Put the logs back as a checkpoint knew them."""
        for name, rows in logs.items():
            write_text(self._log(name), "".join(map(_line, rows)))

    def append(self, name: Log, row: Row) -> None:
        """Add a row to a log."""
        with writing(self._log(name)), self._log(name).open("a", encoding="utf-8") as file:
            file.write(_line(row))

    def read_log(self, name: Log) -> list[Row]:
        """Return a log's rows, less a last one that is still being written."""
        if not self._log(name).exists():
            return []
        *whole, _ = self._log(name).read_bytes().split(b"\n")
        try:
            return [dict(json.loads(line)) for line in whole]
        except (ValueError, TypeError):
            raise damaged(self._log(name)) from None

    def read_checkpoint(self) -> Archive | None:
        """Return the latest checkpoint, if there is one."""
        if not self._checkpoint.exists():
            return None
        remedy = "Restore it from a backup, or delete it to train this run again from its start."
        return Archive.load(self._checkpoint, "checkpoint", remedy)

    def checkpoint_time(self) -> int | None:
        """Return when the latest checkpoint was written, if there is one."""
        with contextlib.suppress(FileNotFoundError):
            return self._checkpoint.stat().st_mtime_ns
        return None

    def write_checkpoint(self, checkpoint: Archive) -> None:
        """Replace the checkpoint."""
        checkpoint.save(self._checkpoint, "checkpoint")

    def drop_checkpoint(self) -> None:
        """Free the disk that replay takes, once the run has finished."""
        _remove(self._checkpoint)

    def keep_checkpoint(self, checkpoint: Archive) -> None:
        """Store the checkpoint that a longer run would carry on from."""
        checkpoint.save(self._kept, "checkpoint")

    def has_kept_checkpoint(self) -> bool:
        """Whether `keep_checkpoint` has stored one."""
        return self._kept.exists()

    def drop_kept_checkpoint(self) -> None:
        """Remove what `keep_checkpoint` has stored."""
        _remove(self._kept)

    def reopen(self) -> None:
        """Take the run back to its kept checkpoint, if it has reached that, as one yet to end."""
        if self._kept.exists():
            remedy = "Restore it from a backup, or train the longer run in another --out."
            Archive.load(self._kept, "checkpoint", remedy)  # while the result is still there
            _remove(self._result, self._weights, self.curve_path)
            with writing(self._checkpoint):
                self._kept.replace(self._checkpoint)

    def clear(self) -> None:
        """Remove the files that training wrote, and no others."""
        logs = self._log("evaluations"), self._log("metrics")
        # The settings go last, so that what a kill leaves is still known to be a run.
        _remove(self._kept, self._checkpoint, self._result, self._weights, self.policy_path)
        events = self.tensorboard_path.glob("events.out.tfevents.*")
        _remove(self.curve_path, *logs, *events, self.wandb_path, self._code, self.config_path)

    def copy_checkpoint(self, to: "RunDirectory") -> None:
        """Give another directory the latest checkpoint, if there is one."""
        if self._checkpoint.exists():
            with writing(to._checkpoint):
                shutil.copyfile(self._checkpoint, to._checkpoint)

    def read_weights(self) -> dict[str, np.ndarray]:
        """Return every network's arrays by name."""
        if not self._weights.exists():
            raise InputError(f"there are no weights in {self.path}. Give a run that has finished.")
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


def _remove(*paths: Path) -> None:
    for path in (each for whole in paths for each in (whole, partial_path(whole))):
        if path.exists():  # so that a finished run can be read from a read-only disk
            with writing(path):
                path.unlink()


def _line(row: Row) -> str:
    """Return a row as strict JSON, which has no NaN or infinity: those become null."""
    finite = {
        key: None if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in row.items()
    }
    return json.dumps(finite) + "\n"
