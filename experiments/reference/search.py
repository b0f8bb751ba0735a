"""The baselines' search: its candidates, their runs, and the preset that each method ends with."""

import itertools
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from ail import analysis
from ail.analysis.scores import figures
from ail.benchmark.sprint import tracks
from ail.files import write_text
from reference.jobs import Job, lacking

DEFINITION = Path(__file__).with_name("search.yaml")
TABLE = Path(__file__).parents[1] / "results" / "search"
PRESETS = Path(__file__).parents[2] / "configs" / "reference"


def _definition() -> dict[str, Any]:
    return yaml.safe_load(DEFINITION.read_bytes())


def methods() -> list[str]:
    """Return the methods that get a search."""
    return list(_definition()["methods"])


def points(method: str) -> list[dict[str, Any]]:
    """Return what each of a method's candidates takes from its space."""
    space = _definition()["methods"][method]["space"]
    return [dict(zip(space, values, strict=True)) for values in itertools.product(*space.values())]


def candidate(method: str, number: int) -> dict[str, Any]:
    """Return a candidate as a preset."""
    definition = _definition()
    settings = definition["methods"][method]["settings"] | points(method)[number]
    return {"extends": method, "tuned_on": str(definition["seed"]), **settings}


def jobs(method: str, out: Path) -> list[Job]:
    """Return a method's runs, whose presets `write_candidates` puts in `out`."""
    definition = _definition()
    entered = {name: track for name, track in tracks().items() if method in track.references}
    return [
        Job(
            *(TABLE, method, str(_path(method, number, out)), task, definition["seed"]),
            track=entered.get(track) or next(iter(entered.values())),
            candidate=str(number),
        )
        for number in range(len(points(method)))
        for task, track in definition["tasks"].items()
    ]


def write_candidates(method: str, out: Path) -> None:
    """Write each of a method's candidates as a preset."""
    for number in range(len(points(method))):
        _write(_path(method, number, out), candidate(method, number))


def scores(method: str) -> pd.DataFrame | None:
    """Return final scores, a row a candidate and a column a task, once all the runs are stored."""
    if lacking(wanted := jobs(method, Path())):
        return None
    runs = analysis.load_results(TABLE)
    score = figures(runs, "final_score").set_axis(runs["run"].map(lambda run: Path(run).name))
    rows = pd.DataFrame((int(job.candidate), job.task, score[job.name]) for job in wanted)
    return rows.pivot(index=0, columns=1, values=2)[list(_definition()["tasks"])]


def chosen(method: str) -> int | None:
    """Return the number of the candidate with the highest mean, once all the runs are stored."""
    table = scores(method)
    return None if table is None else int(table.mean(axis=1).idxmax())


def settle(method: str) -> None:
    """Write a method's reference preset, if its search has ended."""
    if (number := chosen(method)) is not None:
        heading = "# The best candidate of experiments/reference/search.yaml.\n"
        _write(PRESETS / f"{method}.yaml", candidate(method, number), heading)


def preset(method: str) -> str | None:
    """Return the preset of a method's reference runs, or None while it awaits its search."""
    if method not in methods():
        return method
    return str(path) if (path := PRESETS / f"{method}.yaml").exists() else None


def _path(method: str, number: int, out: Path) -> Path:
    return out / "candidates" / f"{method}-{number}.yaml"


def _write(path: Path, settings: dict[str, Any], heading: str = "") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, heading + yaml.safe_dump(settings, sort_keys=False))
