"""Write a finished sweep's best trial as a preset."""

import os
import re
from pathlib import Path
from typing import Any

import yaml

from ail.analysis.tables import load_results
from ail.analysis.tuning import Winner, best_trial
from ail.config.tuned import preset_of
from ail.errors import InputError, unknown
from ail.files import write_text
from ail.runs.directory import RunDirectory
from ail.runs.sweep import Plan, SweepDirectory, Trial
from ail.settings.files import shipped
from ail.training.setup import Preparer


def tune(
    sweep: SweepDirectory, out: Path, metric: str, method: str | None, extends: str | None
) -> tuple[Winner, dict[str, Any]]:
    """Write the best trial, of one `method` or of all, to `out`. Return it and the preset."""
    if not (sweep.plan_path.exists() and (plan := sweep.read_plan())):
        raise InputError(f"{sweep.path} holds no sweep. Give the --out of `ail sweep`.")
    if out.exists():
        raise InputError(f"{out} exists already. Remove it, or choose another --out.")
    methods = dict.fromkeys(trial.method for trial in plan.trials if trial.method)
    if method is not None and method not in methods:
        raise unknown("method", method, methods)
    planned = [
        str(sweep.run(run).path)
        for runs in plan.populations
        for run in runs
        if method in (None, plan.trials[run.trial].method)
    ]
    results = load_results(sweep.path)
    results = results[results["run"].isin(planned)]
    if len(results) < len(planned):
        raise InputError("some of the sweep's runs are damaged. Remove them, and launch it again.")

    winner = best_trial(results, metric)
    trial = plan.trials[winner.trial]
    runs = [RunDirectory(path).read_config() or {} for path in winner.runs["run"]]
    preset = preset_of(runs, _asked(plan, trial), extends, trial.method, Preparer().ruled)
    if extends and extends.lower() not in shipped("preset"):  # a preset's paths start beside it
        preset["extends"] = os.path.relpath(Path(extends).expanduser(), out.parent)
    earlier = re.findall(r"\d+", runs[0].get("tuned_on") or "")
    seeds = sorted({*(run["seed"] for run in runs), *map(int, earlier)})
    preset = {"extends": preset["extends"], "tuned_on": " ".join(map(str, seeds)), **preset}
    heading = (
        f"# Trial {winner.trial} of a sweep, with the highest mean {metric} of {winner.among:,} "
        f"trials: {winner.mean:z,.3f}.\n"
    )
    write_text(out, heading + yaml.safe_dump(preset, sort_keys=False, allow_unicode=True))
    return winner, preset


def _asked(plan: Plan, trial: Trial) -> set[str]:
    """Return the keys that the sweep gave a trial, even where its preset had the same values."""
    fixed = plan.definition["methods"][trial.method]["settings"]
    return {*plan.definition["settings"], *trial.drawn, *fixed}
