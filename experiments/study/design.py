"""The runs of our study: the draws of the sweep `study`, on locomotion and on Push-T."""

import functools
from typing import Any

from ail.sweeps.file import Sweep, read_sweep
from ail.sweeps.space import draw
from reference import stored
from reference.jobs import Job
from study.demonstrator import RECORDING

TABLE = stored.FOLDER.with_name("study")
DEMONSTRATORS = {"pusht-people": "bundled", "pusht-policy": str(RECORDING)}
SELECTIONS = 4
"""How many sets of 20 episodes the draws take turns with. Each set has its clones."""

Settings = dict[str, Any]


@functools.cache
def sweep() -> Sweep:
    """Return the sweep whose draws every task has."""
    return read_sweep("study", {})


def tasks() -> list[str]:
    """Return what the tables call the tasks."""
    return [*sweep().tasks, *DEMONSTRATORS]


def drawn(number: int) -> Settings:
    """Return a configuration. Its number is also its seed."""
    return draw(sweep().space, sweep().options.seed, number)


def job(task: str, choices: Settings, number: int, selection: int) -> Job:
    """Return a configuration's run on a task. On Push-T, `selection` seeds the demonstrations."""
    if task in DEMONSTRATORS:
        start = clone(task, choices, selection)
        changes = {**start.changes, **choices, "eval.interim_episodes": 30}
        made = Job(TABLE, "steer", "steer", task, number, None, "", changes, start, "pusht")
    else:
        made = Job(TABLE, "fast", "fast", task, number, None, "", sweep().settings | choices)
    return made._replace(labels={"method": "shared", "trial": number, "changed": " ".join(choices)})


def clone(task: str, choices: Settings, seed: int) -> Job:
    """Return the cloning that runs on Push-T share if their networks see the same observations."""
    normalisation, absorbing = (
        choices[f"observations.{k}"] for k in ("normalisation", "absorbing")
    )
    changes = {
        "demos.source": DEMONSTRATORS[task],
        "demos.trajectories": 20,
        "demos.seed": seed,
        "observations.normalisation": normalisation,
        "observations.absorbing": absorbing,
        "pretrain.steps": 10_000,
        "pretrain.evaluations": 0,
    }
    name = "-".join(filter(None, [normalisation, "" if absorbing else "no_absorbing"]))
    table = stored.FOLDER / "clones"
    return Job(table, "flow", "flow", task, seed, None, name, changes, None, "pusht")


def jobs() -> list[Job]:
    """Return every run of the study, draw by draw."""
    numbers = range(sweep().options.trials or 0)
    return [job(task, drawn(n), n, n % SELECTIONS) for n in numbers for task in tasks()]
