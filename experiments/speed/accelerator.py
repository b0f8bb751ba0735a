"""Whole runs and growing populations on a device. It runs on a CPU too."""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd

from ail.agent.device import find_device
from ail.agent.step import Due
from ail.analysis import load_results
from ail.training.trainer import Trainer
from speed.commands import finish, one_run, seeds_together
from speed.ours import make_trainer

_GROWTH = 4  # from one population to the next
_POPULATION_SECONDS = {"best": 120, "steer": 60}  # for all sizes, compiling included
_SEEDS = 16


def measure(device: str, seconds: float) -> pd.DataFrame:
    """Return a row for each whole run of `fast` and for each population."""
    rows = []
    for row in _rows(device, seconds):
        print(row, file=sys.stderr)
        rows.append(row)
    return pd.DataFrame(rows).assign(device=find_device(device).device_kind, jax=jax.__version__)


def _rows(device: str, seconds: float) -> Iterator[dict[str, Any]]:
    # Other processes come first, since a TPU serves only one at a time.
    with tempfile.TemporaryDirectory() as folder:
        settings = {"device": device}
        for command in one_run("fast", settings), seeds_together(Path(folder), _SEEDS, settings):
            yield from _whole(command, Path(folder, command[0]))
    for preset in _POPULATION_SECONDS:
        yield from _populations(preset, device, seconds)


def table(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows in words."""
    lines = []
    for (contest, preset, members), group in rows.groupby(["contest", "preset", "members"]):
        row = group.iloc[0]
        if contest == "population":
            what = f"{members} of {preset}, steps a second in all"
            found = f"{row['rate']:,.0f}; the device waits {row['waiting']:.0%} of the time"
        else:
            what = f"{members} of {preset}, from the command to the end"
            scores = ", ".join(map("{:z.2f}".format, group["score"]))
            found = f"{row['seconds']:.0f} s; scores {scores}"
        lines.append({"On Hopper": what, "Measured": found})
    return pd.DataFrame(lines)


def _whole(command: list[str], out: Path) -> Iterator[dict[str, Any]]:
    started = time.perf_counter()
    finish(command, out)
    seconds, runs = time.perf_counter() - started, load_results(out).sort_values("seed")
    facts = {"contest": "whole", "preset": "fast", "members": len(runs), "seconds": seconds}
    for seed, score in zip(runs["seed"], runs["final_score"], strict=True):
        yield facts | {"seed": seed, "score": score}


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
