"""The benchmarks' manifests: their tracks, tasks and seeds, and what makes a run one of their own.

A benchmark is a folder here, with a `manifest.yaml` and its reference runs as a stored table.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ail.benchmark.protocols import departures, value_text
from ail.errors import unknown
from ail.settings.files import REFERENCE

HOME = Path(__file__).parent
HEADLINE = "sparse"
POINTS = 10
"""The evaluations of a run, evenly spread over its steps."""


class Task(NamedTuple):
    """A column of a leaderboard. Several may share an environment, with other data or budgets."""

    label: str
    env: str
    steps: int
    demos_sha256: str
    random_return: float
    expert_return: float
    settings: dict[str, Any]
    """The benchmark's, then the track's, then its own."""


class Track(NamedTuple):
    """The tasks and seeds of one leaderboard."""

    benchmark: str
    name: str
    summary: str
    tasks: dict[str, Task]
    seeds: list[int]
    references: dict[str, str]
    """The label of each, by its name."""
    unset: list[str]
    """The keys that a run must leave alone, unless its task sets them."""

    @property
    def title(self) -> str:
        """What a table of it is headed by."""
        return f"{self.benchmark}, {self.name} ({self.summary})"

    @property
    def folder(self) -> Path:
        """Where its benchmark's reference runs are."""
        return HOME / self.benchmark

    def named(self, references: Iterable[str]) -> list[str]:
        """Return the names of some of its references, which may be given as their presets."""
        names = [name.lower().removeprefix(REFERENCE) for name in references]
        for name in names:
            if name not in self.references:
                raise unknown(f"reference on {self.name}", name, self.references)
        return names

    def imposed(self, task: str, *, interacts: bool = True) -> dict[str, Any]:
        """Return what takes the place of a preset's settings. Cloning alone takes no steps."""
        return {**self.tasks[task].settings, "steps": self.tasks[task].steps if interacts else 0}

    def task_of(self, run: Mapping[str, Any]) -> str | None:
        """Return the task on a run's environment that it departs from least, if there is one."""
        names = [name for name, task in self.tasks.items() if task.env == run["env"]]
        return min(names, key=lambda name: len(self.departures(run, name)), default=None)

    def departures(self, run: Mapping[str, Any], task: str | None = None) -> list[str]:
        """Return each way in which a row of `load_results` is not a run of a task, or of any."""
        if (task := task or self.task_of(run)) is None:
            return [f"{run['env']} is not one of its tasks"]
        imposed = self.imposed(task, interacts=run.get("config.steps") != 0)
        if (content := value_text(run.get("demos_sha256"))) != "none":
            del imposed["demos.source"]  # a path to the same episodes is no departure
        found = departures(run, dict.fromkeys(self.unset) | imposed)
        if content not in ("none", self.tasks[task].demos_sha256):
            found.append(f"its demonstrations of {task} are not the benchmark's")
        return found


def benchmarks() -> list[str]:
    """Return the benchmarks' names, in the order of their numbers."""
    names = [path.parent.name for path in HOME.glob("*/manifest.yaml")]
    return sorted(names, key=lambda name: [int(number) for number in re.findall(r"\d+", name)])


def tracks(benchmark: str | None = None) -> dict[str, Track]:
    """Return the tracks of a benchmark by name, by default those of the newest."""
    known = benchmarks()
    if (benchmark := benchmark or known[-1]) not in known:
        raise unknown("benchmark", benchmark, known)
    manifest = yaml.safe_load((HOME / benchmark / "manifest.yaml").read_bytes())

    def task(name: str, of_track: dict[str, Any]) -> Task:
        facts = manifest["tasks"][name]
        settings = manifest["settings"] | of_track | facts.get("settings", {})
        return Task(
            **{"env": name, "label": manifest["labels"].get(name, name)}
            | facts
            | {"settings": settings}
        )

    return {
        name: Track(
            benchmark=benchmark,
            name=name,
            summary=track["summary"],
            tasks={each: task(each, track.get("settings", {})) for each in track["tasks"]},
            seeds=track["seeds"],
            references={each: manifest["labels"][each] for each in track["references"]},
            unset=manifest["unset"],
        )
        for name, track in manifest["tracks"].items()
    }


def find_track(name: str) -> Track:
    """Return a track of the newest benchmark, or another's if it is named as `sprint-1/sparse`."""
    benchmark, _, name = name.lower().rpartition("/")
    if name not in (known := tracks(benchmark)):
        raise unknown("track", name, known)
    return known[name]
