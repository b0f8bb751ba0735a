"""Write a finished sweep's best trial as a preset."""

import os
import re
from pathlib import Path
from typing import Any

import yaml

from ail.analysis.tables import Sources
from ail.analysis.tuning import Winner, best_trial
from ail.config.tuned import preset_of
from ail.errors import InputError, unknown
from ail.files import write_text
from ail.runs.directory import RunDirectory
from ail.runs.sweep import SweepDirectory
from ail.settings.files import named, shipped


def tune(
    sweep: SweepDirectory, out: Path, metric: str, method: str | None, extends: str | None
) -> tuple[Winner, dict[str, Any]]:
    """Write the best trial, of one `method` or of all, to `out`. Return it and the preset."""
    plan = sweep.plan()
    if out.exists():
        raise InputError(f"{out} exists already. Remove it, or choose another --out.")
    methods = dict.fromkeys(trial.method for trial in plan.trials if trial.method)
    if method is not None and method not in methods:
        raise unknown("method", method, methods)
    planned = [run for run in plan.runs() if method in (None, plan.trials[run.trial].method)]
    winner = best_trial(Sources(sweep.path).results_of(map(sweep.run, planned)), metric)
    name, drawn = plan.trials[winner.trial]
    stored = plan.definition["methods"][name]
    paths = zip(winner.runs["env"], winner.runs["run"], strict=True)
    runs = {task: RunDirectory(path).read_config() or {} for task, path in paths}
    given = plan.definition["settings"] | drawn | stored["settings"]
    parents = [extends] if extends else [name] if name in named("preset") else shipped("preset")
    preset = preset_of(runs, stored["preset"], given, parents)
    if extends and extends.lower() not in named("preset"):  # a preset's paths start beside it
        preset["extends"] = os.path.relpath(Path(extends).expanduser(), out.parent)
    earlier = re.findall(r"\d+", next(iter(runs.values())).get("tuned_on") or "")
    seeds = sorted({*map(int, [*winner.runs["seed"], *earlier])})
    preset = {"extends": preset["extends"], "tuned_on": " ".join(map(str, seeds)), **preset}
    heading = (
        f"# Trial {winner.trial} of a sweep, with the highest mean {metric} of {winner.among:,} "
        f"trials: {winner.mean:z,.3f}.\n"
    )
    write_text(out, heading + yaml.safe_dump(preset, sort_keys=False, allow_unicode=True))
    return winner, preset
