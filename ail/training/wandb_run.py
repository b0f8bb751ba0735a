"""A run's twin on Weights & Biases. No other module imports `wandb`."""

import json
import os
import threading
import uuid
from collections.abc import Mapping
from importlib import metadata
from typing import Any

from ail.errors import missing_extra
from ail.files import write_text
from ail.runs.directory import RunDirectory

_UPLOAD_SECONDS = 45  # at the end; what is left stays on disk for `wandb sync`
_SUMMARY = ("status", "final_return", "final_score", "average_score", "train_seconds")
_starting = threading.Lock()  # each member of a population starts its own, in a thread


def check_installed() -> None:
    """Say how to get the package if it is missing, without loading it."""
    try:
        metadata.version("wandb")
    except metadata.PackageNotFoundError:
        raise missing_extra("log.wandb", "wandb") from None


class WandbRun:
    """Continues the one that the directory names, and sends no row that it has had."""

    def __init__(self, directory: RunDirectory) -> None:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb

        self._directory, path = directory, directory.wandb_path
        fresh: dict[str, Any] = {"id": uuid.uuid4().hex[:12], "sent": {}}
        self._state = json.loads(path.read_bytes()) if path.exists() else fresh
        self._save()
        config = directory.read_config() or {}
        with _starting:
            self._run = wandb.init(
                project=os.environ.get("WANDB_PROJECT", "ail"),
                id=self._state["id"],
                name=directory.path.resolve().name,
                group=os.environ.get("WANDB_RUN_GROUP", config["method"]),
                config=config,
                allow_val_change=True,  # an extended run has more steps
                resume="allow",
                reinit="create_new",
                settings=wandb.Settings(console="off", silent=True, finish_timeout=_UPLOAD_SECONDS),
            )
        # Its own counter takes each number once, where both logs can have a row at one step.
        self._run.define_metric("*", step_metric="step")

    def write(self, data: Mapping[str, Any], /) -> None:
        """Send a row. After a resume, those since the checkpoint are made a second time."""
        log = max(data.keys() - {"step"}).partition("/")[0]
        if data["step"] > self._state["sent"].get(log, -1):
            self._run.log(dict(data))
            self._state["sent"][log] = data["step"]
            self._save()

    def close(self) -> None:
        """Add how the run ended, if it has, and upload what is pending."""
        if result := self._directory.read_result():
            self._run.summary.update({name: getattr(result, name) for name in _SUMMARY})
        self._run.finish(exit_code=int(result is None or result.status != "finished"))

    def _save(self) -> None:
        write_text(self._directory.wandb_path, json.dumps(self._state) + "\n")
