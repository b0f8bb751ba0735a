"""The benchmark's manifest: its tasks, tracks and seeds, and what makes a run one of its own."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ail.benchmark.score import ScoreScale
from ail.errors import unknown
from ail.settings.values import word

FOLDER = Path(__file__).with_name("sprint-1")
"""Holds the manifest, and the reference runs as a stored table."""
HEADLINE = "sparse"


class Task(NamedTuple):
    """A task's budget of steps, its demonstrations, and the ends of its score."""

    steps: int
    demos_sha256: str
    random_return: float
    expert_return: float

    @property
    def scale(self) -> ScoreScale:
        """What its returns are scored by."""
        return ScoreScale(self.random_return, self.expert_return)


class Track(NamedTuple):
    """One way of giving the demonstrations, with all else that its runs share."""

    benchmark: str
    name: str
    summary: str
    tasks: dict[str, Task]
    seeds: list[int]
    references: list[str]
    settings: dict[str, Any]
    unset: list[str]

    @property
    def title(self) -> str:
        """What a table of it is headed by."""
        return f"{self.benchmark}, {self.name} ({self.summary})"

    def imposed(self, task: str, *, interacts: bool = True) -> dict[str, Any]:
        """Return what takes the place of a preset's settings. Cloning alone takes no steps."""
        return {**self.settings, "steps": self.tasks[task].steps if interacts else 0}

    def departures(self, run: Mapping[str, Any]) -> list[str]:
        """Return each way in which a row of `load_results` is not a run of this track."""
        if (task := self.tasks.get(run["env"])) is None:
            return [f"{run['env']} is not one of its tasks"]
        steps = run.get("config.steps")
        wanted = self.imposed(run["env"], interacts=steps != 0) | dict.fromkeys(self.unset)
        # What a run has made of the settings that the manifest leaves open.
        tenth = max(1, math.ceil(task.steps / 10) if steps else 0)
        resolved = {"demos.seed": run["seed"], "eval.every": tenth}
        found = [
            f"{key} is {_text(value)}, not {_text(resolved.get(key, wanted[key]))}"
            for key, value in ({key: run.get(key) for key in wanted} | {"steps": steps}).items()
            if _text(value) not in (_text(wanted[key]), _text(resolved.get(key, wanted[key])))
            if key != "eval.every" or steps == wanted["steps"]
        ]
        if run.get("reward.name") == "task":
            found.append(LEARNS_FROM_REWARD)
        if _text(run.get("demos_sha256")) not in ("none", task.demos_sha256):
            found.append(f"its demonstrations of {run['env']} are not the benchmark's")
        return found


LEARNS_FROM_REWARD = "it learns from the task's reward"


def tracks() -> dict[str, Track]:
    """Return the benchmark's tracks by name."""
    manifest = yaml.safe_load((FOLDER / "manifest.yaml").read_bytes())
    tasks = {name: Task(**facts) for name, facts in manifest["tasks"].items()}
    shared = {"benchmark": manifest["name"], "tasks": tasks, "unset": manifest["unset"]}
    return {
        name: Track(
            **shared | track | {"name": name, "settings": manifest["settings"] | track["settings"]}
        )
        for name, track in manifest["tracks"].items()
    }


def find_track(name: str) -> Track:
    """Return the track called `name`."""
    if name.lower() not in (known := tracks()):
        raise unknown("track", name, known)
    return known[name.lower()]


def _text(value: Any) -> str:
    """Word a value alike whether a table has made a float of it, or has left it missing."""
    if isinstance(value, float):
        value = None if math.isnan(value) else int(value) if value.is_integer() else value
    return word(value)
