"""The benchmark's reference runs, which come with the package."""

import pandas as pd

from ail.analysis.tables import load_curves, load_results
from ail.benchmark import sprint


def load_reference(track: str | None = None) -> pd.DataFrame:
    """Return the reference runs of one track or of all, as `load_results` would.

    The further columns `track`, `commit`, `versions` and `processor` say how each was made.
    """
    runs = load_results(sprint.FOLDER)
    if track is None:
        return runs
    return runs[runs["track"] == sprint.find_track(track).name].reset_index(drop=True)


def load_reference_curves() -> pd.DataFrame:
    """Return their evaluations, as `load_curves` would."""
    return load_curves(sprint.FOLDER)
