"""Whether a run that is stopped and resumed on a device ends with an unbroken one's weights."""

import concurrent.futures
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ail.errors import InputError
from ail.machine.host import cores
from ail.runs.directory import RunDirectory
from speed.commands import device_kind, finish, one_run, seeds_together, start

_SHORT = {"steps": 6000, "eval.every": 6000, "eval.episodes": 1, "log.every": 1000}
_SHORT |= {"replay.start": 1000, "pretrain.steps": 500}
_WHOLE_EPISODES = {"demos.stride": 1}
_CASES: dict[str, tuple[str, dict[str, Any]]] = {
    **{name: (name, {}) for name in ("fast", "best", "dac", "drail", "pwil", "iq_learn")},
    "reference/csil": ("reference/csil", _WHOLE_EPISODES),
    "steer": ("steer", _WHOLE_EPISODES),
    "gail": ("gail", {"steps": 60_000, "eval.every": 60_000, "log.every": 10_000}),
    "recurrent": ("recurrent", {}),
    "best with D4PG": ("best", {"learner": "d4pg"}),
    "fast from states alone": ("fast", {"demos.actions": "off"}),
    "fast in bfloat16": ("fast", {"precision": "bfloat16"}),
}
_MEMBERS = 4


def measure(device: str) -> pd.DataFrame:
    """Return a row for each case. Nothing is timed, so they run side by side."""
    with tempfile.TemporaryDirectory() as folder:
        short = _SHORT | {"device": device}
        commands = {f"a sweep of {_MEMBERS} of fast": seeds_together(Path(folder), _MEMBERS, short)}
        commands |= {case: one_run(name, short | more) for case, (name, more) in _CASES.items()}
        outs = [Path(folder, str(number)) for number in range(len(commands))]
        # A TPU serves only one process at a time.
        workers = 1 if "TPU" in (kind := device_kind(device)) else len(cores())
        with concurrent.futures.ThreadPoolExecutor(workers) as pool:
            exact = list(pool.map(_resumes_exactly, commands.values(), outs))
    return pd.DataFrame({"case": list(commands), "exact": exact, "device": kind})


def table(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the cases by their outcome."""
    return pd.DataFrame(
        {"After a resume": "the same" if exact else "DIFFERENT", "On Hopper": "; ".join(cases)}
        for exact, cases in rows.groupby("exact")["case"]
    )


def _resumes_exactly(command: list[str], folder: Path) -> bool:
    unbroken, stopped = folder / "unbroken", folder / "stopped"
    finish(command, unbroken)
    with start(command, stopped) as process:
        while process.poll() is None and not any(
            len(run.read_log("metrics")) > 1 for run in _runs(stopped)
        ):
            time.sleep(0.01)
        process.terminate()
    if process.returncode != 128 + signal.SIGTERM or not all(
        run.checkpoint_time() for run in _runs(stopped)
    ):
        raise InputError(f"`ail {' '.join(command)}` could not be stopped midway.")
    finish(command, stopped)
    wanted, found = ([run.read_weights() for run in _runs(out)] for out in (unbroken, stopped))
    pairs = zip(wanted, found, strict=True)
    exact = all(np.array_equal(old[name], new[name]) for old, new in pairs for name in old)
    print(f"{'exact' if exact else 'DIFFERENT'}: {' '.join(command)}", file=sys.stderr)
    return exact


def _runs(out: Path) -> list[RunDirectory]:
    """Return a sweep's runs, or the one run."""
    return [RunDirectory(path) for path in sorted(out.glob("runs/*/")) or [out]]
