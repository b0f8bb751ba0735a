"""`ail compare` and `ail leaderboard`."""

import argparse
import os
from typing import TYPE_CHECKING, Any

from ail.cli import sweep

if TYPE_CHECKING:
    from ail.analysis.leaderboard import Leaderboard


def register(commands: Any) -> None:
    """Add both commands."""
    summary = "run a method on the benchmark, and rank it among the reference results"
    parser = commands.add_parser("compare", help=summary, description=summary)
    add = parser.add_argument
    add("preset", metavar="PRESET|FILE", help="the method")
    add("--track", default="sparse", help="one of `ail leaderboard`'s; default: %(default)s")
    add("--tasks", nargs="+", metavar="T", help="default: the track's")
    add("--seeds", nargs="+", metavar="N", help="default: the track's")
    sweep.add_launch_flags(parser)
    parser.set_defaults(command=compare)

    summary = "show the benchmark's reference results"
    parser = commands.add_parser("leaderboard", help=summary, description=summary)
    parser.add_argument("--track", help="only this one")
    parser.add_argument("--json", action="store_true", help="a row for each method on each track")
    parser.set_defaults(command=leaderboard)


def compare(options: argparse.Namespace) -> int:
    """Run a method, and print its place. Exits 1 if a run has failed."""
    from ail.analysis import comparison, tables
    from ail.analysis import leaderboard as ranking
    from ail.benchmark.sprint import find_track
    from ail.sweeps import entry

    track = find_track(options.track)
    proposal, directory = sweep.propose(
        options,
        lambda changes: entry.entry(options.preset, track, options.tasks, options.seeds, changes),
    )
    departures = entry.departures(proposal.design, track)
    if departures:
        print(f"It will not be ranked, since {ranking.departing(track, departures)}")
    folder = directory.path / "comparison"
    if (ended := sweep.carry_out(options, proposal, directory)) is None:
        return 0
    comparison.remove_comparison(folder)  # it may be of runs that have been set aside since
    try:
        if departures:
            raise ranking.departing(track, departures)
        sources = tables.Sources(directory.path)
        planned = [str(directory.run(run).path) for run in directory.planned()]
        results = sources.results[sources.results["run"].isin(planned)]
        if damaged := len(planned) - len(results):
            raise ranking.Unranked(f"{damaged} of its runs are damaged. Remove them, and repeat.")
        board = ranking.rank(options.track, results, sources.curves())
    except ranking.Unranked as why:
        print(f"Not ranked, since {why}")
        return int(bool(ended.failures))
    page = comparison.write_comparison(board, folder)
    print()
    _print(board)
    print(f"\n{comparison.verdict(board)}")
    print(f"Curves and tables: {os.path.relpath(page)}")
    print(f"LaTeX: {os.path.relpath(folder / 'tables' / 'scores.tex')}")
    return 0


def leaderboard(options: argparse.Namespace) -> int:
    """Print the references' standings."""
    import pandas as pd

    from ail.analysis import leaderboard as ranking
    from ail.benchmark.sprint import tracks

    boards = [ranking.rank(name) for name in ([options.track] if options.track else tracks())]
    if options.json:
        rows = pd.concat(board.summary() for board in boards)
        print(rows.to_json(orient="records", indent=2))
        return 0
    for place, board in enumerate(boards):
        print("\n" * bool(place), end="")
        _print(board)
    return 0


def _print(board: "Leaderboard") -> None:
    from ail.analysis import comparison

    print(board.track.title)
    print(comparison.standings(board).to_string(index=False))
    print(comparison.key(board), *board.notes(), sep="\n")
