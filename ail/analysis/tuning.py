"""Choose the best trial of a sweep."""

import logging
from typing import NamedTuple

import pandas as pd

from ail.analysis import labels, scores
from ail.errors import InputError

log = logging.getLogger(__name__)


class Winner(NamedTuple):
    """The trial with the highest `mean`, of so many `among`, and its rows of the results."""

    trial: int
    mean: float
    among: int
    runs: pd.DataFrame


def best_trial(results: pd.DataFrame, metric: str = "final_score") -> Winner:
    """Return the trial of one finished sweep with the highest mean over seeds, then over tasks.

    A trial competes only if each of its runs has a figure, so that none gains from a lost run.
    """
    if waiting := (results["status"] == "unfinished").sum():
        raise InputError(
            f"{waiting:,} of the sweep's runs have not ended. Let `ail sweep` finish them first."
        )
    figures = scores.figures(results, metric)
    whole = figures.notna().groupby(results["trial"]).transform("all")
    if not whole.any():
        raise InputError(
            f"no trial has a {metric} for each of its runs. Launch the sweep with --retry-failed "
            "if some failed, or choose on --metric final_return."
        )
    if lost := results["trial"][~whole].nunique():
        log.warning("%d trials are passed over, since a run of theirs has no %s.", lost, metric)
    if labels.DEMONSTRATIONS in labels.varied(results):
        log.warning("the trials differ in their number of demonstrations, which is chosen too.")
    means = (
        figures[whole].groupby([results["trial"], results["env"]]).mean().groupby("trial").mean()
    )
    trial = means.idxmax()
    return Winner(int(trial), means[trial], len(means), results[results["trial"] == trial])
