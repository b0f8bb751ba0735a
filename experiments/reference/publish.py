"""Rewrite the manual's measured tables and figures from the stored results.

A page marks each as `<!-- NAME ARGUMENT... -->`, the table, and `<!-- end -->`.
"""

import argparse
import re
import sys
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from ail import analysis
from ail.analysis.leaderboard import rank, ranked_tracks
from ail.analysis.leaderboard_figures import plot_tracks
from ail.errors import InputError
from reference import stored
from reference.tables import (
    beside_sbx,
    every_seed,
    handling,
    leaderboard,
    likeness,
    minutes,
    scores,
    searched,
)
from speed.cores import scaling
from speed.parts import PARTS
from study.tables import panels, study_confirmation, study_ranking, study_tasks

RESULTS = Path(__file__).parents[1] / "results"
DOCS = Path(__file__).parents[2] / "docs"
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.rglob("*.md"))]
_BLOCK = re.compile(r"^<!-- ([^\n]+) -->\n.*?^<!-- end -->$", re.M | re.S)


def speed(part: str) -> pd.DataFrame:
    """Return a part of the speed benchmark."""
    return PARTS[part].table(_laps(part))


def prediction() -> pd.DataFrame:
    """Return what the laps on two cores predict for more."""
    return scaling(_laps("cores"))


def _laps(part: str) -> pd.DataFrame:
    return pd.read_csv(RESULTS / "speed" / f"{part}.csv", dtype={"contestant": str})


TABLES: dict[str, Callable[..., pd.DataFrame]] = {
    table.__name__: table
    for tables in (
        (leaderboard, every_seed, scores, handling, minutes, likeness),
        (searched, beside_sbx, study_ranking, study_tasks, study_confirmation, speed, prediction),
    )
    for table in tables
}


def refreshed(page: str) -> str:
    """Return a page with each marked table made anew."""

    def block(found: re.Match[str]) -> str:
        name, *arguments = found[1].split()
        table = TABLES[name](*arguments)
        rows = [table.columns, ["---"] * table.shape[1], *table.astype(str).to_numpy()]
        lines = "".join(f"| {' | '.join(row)} |\n" for row in rows)
        return f"<!-- {found[1]} -->\n\n{lines}\n<!-- end -->"

    return _BLOCK.sub(block, page)


def main(arguments: list[str]) -> None:
    """Store any new runs, then rewrite the pages and draw their figures."""
    parser = argparse.ArgumentParser("make docs", description=__doc__)
    parser.add_argument(
        "--store",
        nargs=2,
        action="append",
        default=[],
        metavar=("SWEEP", "DIR"),
        help="first keep the runs in DIR, made here from experiments/reference/scores/SWEEP.yaml",
    )
    for name, directory in parser.parse_args(arguments).store:
        stored.store(name, directory)
    for path in PAGES:
        path.write_text(refreshed(path.read_text(encoding="utf-8")), encoding="utf-8")
    boards = [rank(track) for track in ranked_tracks() if track in ("sparse", "human")]
    plot_tracks(boards).savefig(DOCS / "leaderboard.png", dpi=120)
    curves = analysis.load_curves(stored.FOLDER / "best")
    analysis.plot_curves(stored.runs_of("best"), curves).savefig(DOCS / "methods/best.png", dpi=120)
    analysis.plot_effects(panels()).savefig(DOCS / "study.png", dpi=120)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
