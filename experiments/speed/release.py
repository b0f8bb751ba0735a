"""An earlier release as a contestant, and whole commands timed beside it."""

import contextlib
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import pandas as pd

from ail.errors import InputError
from speed.contest import on_cores

RELEASE = "524d1e0"
TODAY = Path(__file__).parents[2]
_SHORT = "--steps=2000", "--set=eval.every=2000", "--set=eval.episodes=5"


def git(*arguments: str) -> bytes:
    """Return what git prints in this checkout."""
    done = subprocess.run(["git", *arguments], cwd=TODAY, capture_output=True, check=False)
    if done.returncode:
        raise InputError(f"`git {' '.join(arguments)}` has failed. Run this in a full clone.")
    return done.stdout


def checkout(folder: Path, commit: str = RELEASE) -> Path:
    """Return a commit's code, taken from git's history. It runs on today's libraries."""
    home = folder / commit
    if not home.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with (
            tarfile.open(fileobj=io.BytesIO(git("archive", commit))) as files,
            tempfile.TemporaryDirectory(dir=folder) as scratch,
        ):
            files.extractall(partial := Path(scratch, commit), filter="data")
            with contextlib.suppress(OSError):  # another process has just done the same
                partial.rename(home)
    return home


def contestant(home: Path, *arguments: str) -> list[str]:
    """Return what starts the contestant `ours` of the code at `home`."""
    path = os.pathsep.join(map(str, (home, home / "experiments")))
    return ["env", f"PYTHONPATH={path}", sys.executable, "-P", "-m", "speed.ours", *arguments]


def time_commands(folder: Path, rounds: int) -> pd.DataFrame:
    """Time `make run`'s command with an empty cache, and a short run that follows another."""
    homes, laps = {RELEASE: checkout(folder), "today": TODAY}, []
    for number in range(1, rounds + 1):
        for name, home in homes.items():
            print(f"timing commands: {name}, round {number}", file=sys.stderr)
            with on_cores(1), tempfile.TemporaryDirectory() as scratch:
                lap = {"contestant": name, "round": number}
                whole = _run(home, Path(scratch, "whole"), f"--seed={100 + number}")
                _run(home, Path(scratch, "short"), "--seed=0", *_SHORT)
                second = _run(home, Path(scratch, "short"), "--seed=1", *_SHORT)
            laps += [{"contest": "make run"} | lap | whole, {"contest": "short"} | lap | second]
    return pd.DataFrame(laps)


def _run(home: Path, folder: Path, *flags: str) -> dict[str, object]:
    folder.mkdir(exist_ok=True)
    out = Path(tempfile.mkdtemp(dir=folder))
    variables = {**os.environ, "PYTHONPATH": str(home), "AIL_CACHE": str(folder / "cache")}
    variables.pop("JAX_COMPILATION_CACHE_DIR", None)
    command = [sys.executable, str(home / "experiments/run.py"), "--env=hopper", f"--out={out}"]
    started = time.perf_counter()
    subprocess.run([*command, "--set=device=cpu", *flags], env=variables, check=True, stdout=2)
    seconds, result = time.perf_counter() - started, json.loads((out / "result.json").read_text())
    return {"seconds": seconds, "score": result["final_score"], "device": result["device"]}
