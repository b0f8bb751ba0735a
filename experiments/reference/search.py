"""The rows' searches: their candidates, their runs, and the preset that each row ends with."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import yaml

from ail import analysis
from ail.analysis.scores import figures
from ail.benchmark.sprint import Track, tracks
from ail.files import write_text
from reference import stored
from reference.jobs import Job, lacking

DEFINITION = Path(__file__).with_name("search.yaml")
TABLE = Path(__file__).parents[1] / "results" / "search"
PRESETS = Path(__file__).parents[2] / "configs" / "reference"

Settings = dict[str, Any]


class Search(NamedTuple):
    """One row's search, on one family of tasks."""

    method: str
    track: Track
    """The row's first on those tasks, with the search's own budgets."""
    seed: int
    margin: float
    settings: Settings
    changes: list[Settings]
    earlier: "Search | None"
    """The row's search on other tasks, to whose result this one adds a section."""

    def candidate(self, number: int) -> Settings:
        """Return a candidate as a preset."""
        own = self.settings | self.changes[number]
        if not self.earlier:
            return {"extends": None, "tuned_on": str(self.seed), **own}
        sections = {
            env: {key: v[env] if isinstance(v, dict) else v for key, v in own.items()}
            for env in (task.env for task in self.track.tasks.values())
        }
        return self.earlier.preset() | {"tasks": sections}

    def jobs(self, out: Path = Path()) -> list[Job]:
        """Return its runs, whose presets `write_candidates` puts in `out`."""
        return [
            Job(TABLE, self.method, str(self._path(n, out)), task, self.seed, self.track, str(n))
            for n in range(len(self.changes))
            for task in self.track.tasks
        ]

    def write_candidates(self, out: Path) -> None:
        """Write each candidate as a preset."""
        for number in range(len(self.changes)):
            _write(self._path(number, out), self.candidate(number))

    def scores(self) -> pd.Series | None:
        """Return each candidate's mean score over the curves, once all the runs are stored."""
        if lacking(jobs := self.jobs()):
            return None
        runs = analysis.load_results(TABLE)
        score = figures(runs, "average_score").set_axis(runs["run"].map(lambda run: Path(run).name))
        return score[[job.name for job in jobs]].groupby([int(j.candidate) for j in jobs]).mean()

    def chosen(self) -> int:
        """Return the best candidate's number. One seed is noisy, so the first has a head start."""
        if (scores := self.scores()) is None or scores.max() <= scores[0] + self.margin:
            return 0
        return int(scores.idxmax())

    def preset(self) -> Settings:
        """Return the row's preset, which is the first candidate until the search has ended."""
        return self.candidate(self.chosen())

    def _path(self, number: int, out: Path) -> Path:
        return out / "candidates" / f"{self.track.name}-{self.method}-{number}.yaml"


def searches() -> list[Search]:
    """Return them all, in the order in which they have to be made."""
    definition, found = yaml.safe_load(DEFINITION.read_bytes()), list[Search]()
    for search in definition["searches"].values():
        suited = [t for t in tracks().values() if t.tasks.keys() >= search["steps"].keys()]
        for method, row in search["rows"].items():
            track = _shortened(next(t for t in suited if method in t.references), search["steps"])
            earlier = next((other for other in found if other.method == method), None)
            rules = definition["seed"], definition["margin"]
            found.append(Search(method, track, *rules, row["settings"], row["candidates"], earlier))
    return found


def write_presets() -> None:
    """Write each row's preset, as far as its searches have come."""
    heading = "# A row of the leaderboard. `make reference` writes it from its search.\n"
    for method, last in {search.method: search for search in searches()}.items():
        _write(PRESETS / f"{method}.yaml", last.preset(), heading)


def _shortened(track: Track, steps: dict[str, int]) -> Track:
    """Return a track with these budgets, and with a last evaluation like the others."""
    tasks = {}
    for name, budget in steps.items():
        settings = track.tasks[name].settings
        settings = settings | {"eval.episodes": settings["eval.interim_episodes"]}
        tasks[name] = track.tasks[name]._replace(steps=budget, settings=settings)
    return track._replace(tasks=tasks)


def _write(path: Path, settings: Settings, heading: str = "") -> None:
    with stored.turn_in(path.parent):
        write_text(path, heading + yaml.safe_dump(settings, sort_keys=False))
