"""Install each peer in an environment of its own, since their requirements clash with ours."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from ail.config.presets import build_config
from ail.errors import InputError
from ail.training.setup import Preparer
from speed.contest import command

HERE = Path(__file__).parent


def entries(folder: Path) -> dict[str, list[str]]:
    """Return each peer's command. `folder` keeps their environments from one time to the next."""
    sbx, imitation = python_of("sbx", folder), python_of("imitation", folder)
    write_demonstrations(shown := folder / "hopper.npz")
    return {
        "SBX": command("peer_sbx", python=sbx),
        "imitation": command("peer_imitation", shown, folder / "logs", python=imitation),
    }


def python_of(peer: str, folder: Path) -> Path:
    """Return the interpreter of a peer's environment, after installing it if need be."""
    pins, home = HERE / f"{peer}.txt", folder / peer
    python, installed = home / "bin" / "python", home / pins.name
    if not installed.exists() or installed.read_text() != pins.read_text():
        print(f"installing {peer} in {home}", file=sys.stderr)
        for step in (
            [sys.executable, "-m", "venv", "--clear", home],
            [python, "-m", "pip", "install", "--quiet", "--requirement", pins],
        ):
            if subprocess.run(list(map(str, step)), check=False).returncode:
                raise InputError(f"{peer} did not install. Name other parts, to do without it.")
        installed.write_text(pins.read_text())
    return python


def write_demonstrations(path: Path, seed: int = 0) -> None:
    """Write the transitions that `best` selects, under `imitation`'s names."""
    chosen = Preparer()(build_config("hopper", "best", [{"seed": seed}])).chosen
    rows = [(episode, time) for episode, times in chosen for time in times]
    np.savez(
        path,
        obs=[episode.observations[time] for episode, time in rows],
        acts=[np.asarray(episode.actions)[time] for episode, time in rows],
        next_obs=[episode.observations[time + 1] for episode, time in rows],
        dones=[episode.terminated and time + 1 == len(episode) for episode, time in rows],
    )
