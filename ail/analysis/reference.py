"""The benchmark's reference runs, which come with the package."""

import pandas as pd

from ail.analysis.tables import CURVE_COLUMNS, RUN_COLUMNS, load_curves, load_results
from ail.benchmark.sprint import HEADLINE, find_track
from ail.runs.search import RUNS_FILE


def load_reference(track: str | None = None) -> pd.DataFrame:
    """Return the reference runs of one track or of all, as `load_results` would.

    The further columns `track`, `commit`, `versions` and `processor` say how each was made.
    """
    found = find_track(track or HEADLINE)
    if not (found.folder / RUNS_FILE).exists():
        return pd.DataFrame(columns=[*RUN_COLUMNS, "track"])
    runs = load_results(found.folder)
    return runs[runs["track"] == found.name].reset_index(drop=True) if track else runs


def load_reference_curves(track: str = HEADLINE) -> pd.DataFrame:
    """Return the evaluations of all the reference runs of a track's benchmark."""
    folder = find_track(track).folder
    return (
        load_curves(folder)
        if (folder / RUNS_FILE).exists()
        else pd.DataFrame(columns=CURVE_COLUMNS)
    )
