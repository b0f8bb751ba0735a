"""All that we want to know of a device, in under eight minutes. It runs on a CPU too."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd

import ail
from ail.agent.device import find_device
from ail.agent.step import Due
from ail.runs.directory import RunDirectory
from ail.training.trainer import Trainer
from speed.ours import make_trainer

_GROWTH = 4  # from one population to the next
_POPULATION_SECONDS = {"best": 120, "steer": 60}  # for all sizes, compiling included
_SHORT = "--steps=6000", "--set=eval.every=6000", "--set=eval.episodes=1"
# Hopper needs no download, which the device's machine may not be able to make.
_STEER = "pretrain.steps=500", "replay.start=1000", "log.every=1000", "demos.stride=1"
_RESUMED = {"fast": _SHORT, "steer": (*_SHORT, *(f"--set={each}" for each in _STEER))}


def measure(device: str, seconds: float) -> pd.DataFrame:
    """Return a row for each resume, for a whole run of `fast` and for each population."""
    rows = []
    for row in _rows(device, seconds):
        print(row, file=sys.stderr)
        rows.append(row)
    return pd.DataFrame(rows).assign(device=find_device(device).device_kind)


def _rows(device: str, seconds: float) -> Iterator[dict[str, Any]]:
    # Other processes come first, since a TPU serves only one at a time.
    with tempfile.TemporaryDirectory() as folder:
        for preset in _RESUMED:
            yield _resume(Path(folder, preset), device, preset)
        yield _whole_run(Path(folder), device)
    for preset in _POPULATION_SECONDS:
        yield from _populations(preset, device, seconds)


def table(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows in words."""
    lines = []
    for row in rows.to_dict("records"):
        if row["contest"] == "population":
            what = f"{row['members']:.0f} of {row['preset']}, steps a second in all"
            found = f"{row['rate']:,.0f}; the device waits {row['waiting']:.0%} of the time"
        elif row["contest"] == "resume":
            what = f"the weights of {row['preset']} after a resume"
            found = "the same" if row["exact"] else "DIFFERENT"
        else:
            what, found = (
                "a whole run of fast",
                f"score {row['score']:.2f} in {row['seconds']:.0f} s",
            )
        lines.append({"On Hopper": what, "Measured": found})
    return pd.DataFrame(lines)


def _start(out: Path, device: str, *flags: str) -> "subprocess.Popen[bytes]":
    # Each process compiles for itself, as one on another node would.
    variables = {**os.environ, "JAX_ENABLE_COMPILATION_CACHE": "false"}
    command = [sys.executable, "-m", "ail", "run", "--env=hopper", f"--out={out}"]
    return subprocess.Popen([*command, f"--set=device={device}", *flags], env=variables, stdout=2)


def _finish(out: Path, device: str, *flags: str) -> None:
    if code := _start(out, device, *flags).wait():
        raise ail.InputError(f"a run on the device ended with code {code}. Its message is above.")


def _resume(folder: Path, device: str, preset: str) -> dict[str, Any]:
    flags = f"--preset={preset}", *_RESUMED[preset]
    unbroken, stopped = RunDirectory(folder / "unbroken"), RunDirectory(folder / "stopped")
    _finish(unbroken.path, device, *flags)
    with _start(stopped.path, device, *flags) as process:
        while process.poll() is None and len(stopped.read_log("metrics")) < 2:
            time.sleep(0.01)
        process.terminate()
    if process.returncode != 128 + signal.SIGTERM:
        raise ail.InputError("the run could not be stopped midway, so its resume is unmeasured.")
    _finish(stopped.path, device, *flags)
    wanted, found = unbroken.read_weights(), stopped.read_weights()
    exact = all(np.array_equal(found[name], wanted[name]) for name in wanted)
    return {"contest": "resume", "preset": preset, "exact": exact}


def _whole_run(folder: Path, device: str) -> dict[str, Any]:
    started = time.perf_counter()
    _finish(folder / "whole", device, "--seed=101")
    seconds, result = time.perf_counter() - started, RunDirectory(folder / "whole").read_result()
    assert result is not None
    return {"contest": "fast", "score": result.final_score, "seconds": seconds}


def _populations(preset: str, device: str, seconds: float) -> Iterator[dict[str, Any]]:
    """Grow the population until it no longer fits, gains nothing, or would overrun its time."""
    deadline, members, best = time.perf_counter() + _POPULATION_SECONDS[preset], 1, 0.0
    while True:
        started = time.perf_counter()
        try:
            row = _population(preset, members, device, seconds)
        except (jax.errors.JaxRuntimeError, MemoryError) as error:
            if members == 1 or not (isinstance(error, MemoryError) or "EXHAUSTED" in str(error)):
                raise
            print(f"{members} members do not fit.", file=sys.stderr)
            return
        yield row | {"preset": preset}
        now = time.perf_counter()
        if row["rate"] < 1.05 * best or now + 2 * (now - started) > deadline:
            return
        members, best = members * _GROWTH, row["rate"]


def _population(preset: str, members: int, device: str, seconds: float) -> dict[str, Any]:
    """The device's waiting is the share of the time that goes once the simulators are left out."""
    whole_episodes = {"demos.stride": 1} if preset == "steer" else {}
    trainer = make_trainer("hopper", preset, [{"device": device}, whole_episodes], members)
    config = trainer.config

    def cycle() -> list[Due]:
        """Go on until some updates have been made, and return what each call was to do."""
        calls: list[Due] = []
        while not calls or calls[-1].first == calls[-1].last:
            before = trainer.step
            trainer.advance()
            steps = before, trainer.step, config.span
            calls.append(Due(trainer.step, *map(config.updates_by, steps)))
        return calls

    cycle()
    calls = cycle()
    trainer.members[0].check()
    started, first = time.perf_counter(), trainer.step
    _seconds_each(cycle, trainer, seconds)
    rate = (trainer.step - first) / (time.perf_counter() - started)

    everyone = np.ones(members * config.envs, bool)
    step = trainer.envs.step(trainer.actions.reshape(len(everyone), -1), everyone)
    given, advance = (step, trainer.envs.observations), trainer.population.advance
    busy = _seconds_each(
        lambda: [advance(*given, due, trainer.policy_lag) for due in calls], trainer, seconds
    )
    waiting = max(0, 1 - busy * rate / (len(calls) * config.envs))
    return {"contest": "population", "members": members, "rate": members * rate, "waiting": waiting}


def _seconds_each(call: Callable[[], object], trainer: Trainer, seconds: float) -> float:
    trainer.members[0].check()  # which waits for the device
    started, calls = time.perf_counter(), 0
    while time.perf_counter() < started + seconds:
        call()
        calls += 1
    trainer.members[0].check()
    return (time.perf_counter() - started) / calls
