"""Whole commands as a user types them, on Hopper, which needs no download."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from ail.errors import InputError

FIRST_SEED = 101
_ASK = "import sys, ail.agent.device as d; print(d.find_device(sys.argv[1]).device_kind)"


def one_run(preset: str, settings: Mapping[str, Any]) -> list[str]:
    """Return the arguments for a run."""
    return ["run", "--env=hopper", f"--preset={preset}", f"--seed={FIRST_SEED}", *_sets(settings)]


def seeds_together(folder: Path, seeds: int, settings: Mapping[str, Any]) -> list[str]:
    """Return the arguments for one population of `fast`, whose sweep is written into `folder`."""
    numbers = list(range(FIRST_SEED, FIRST_SEED + seeds))
    sweep = {"tasks": ["hopper"], "seeds": numbers, "population": seeds}
    (file := folder / "seeds.yaml").write_text(yaml.safe_dump(sweep))
    return ["sweep", str(file), *_sets(settings)]


def start(arguments: list[str], out: Path) -> "subprocess.Popen[bytes]":
    """Start a command that compiles for itself, as one on another node would."""
    variables = {**os.environ, "JAX_ENABLE_COMPILATION_CACHE": "false"}
    command = [sys.executable, "-m", "ail", *arguments, f"--out={out}"]
    return subprocess.Popen(command, env=variables, stdout=2)


def finish(arguments: list[str], out: Path) -> None:
    """Run a command to its end."""
    if code := start(arguments, out).wait():
        raise InputError(f"`ail {' '.join(arguments)}` ended with code {code}, as it says above.")


def device_kind(device: str) -> str:
    """Name a device, and leave it free for other processes."""
    said = subprocess.run([sys.executable, "-c", _ASK, device], capture_output=True, text=True)
    if said.returncode:
        raise InputError(said.stderr.splitlines()[-1].partition(": ")[2])
    return said.stdout.strip()


def _sets(settings: Mapping[str, Any]) -> list[str]:
    return [f"--set={key}={value}" for key, value in settings.items()]
