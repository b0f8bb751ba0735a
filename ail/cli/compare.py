"""`ail compare`."""

import argparse
import os

from ail.analysis import comparison, leaderboard
from ail.analysis.tables import Sources
from ail.benchmark.sprint import find_track
from ail.cli import sweep
from ail.settings.files import parse_assignments
from ail.sweeps import entry


def command(options: argparse.Namespace) -> int:
    """Run a method, and print its place. Exits 1 if a run has failed."""
    track, changes = find_track(options.track), parse_assignments(options.set)
    found = entry.entry(options.preset, track, options.tasks, options.seeds, changes)
    proposal, directory = sweep.propose(options, found, changes)
    if departures := entry.departures(proposal.design, track):
        print(f"It will not be ranked, since {leaderboard.departing(track, departures)}")
    if (ended := sweep.carry_out(options, proposal, directory)) is None:
        return 0
    folder, sources = directory.path / "comparison", Sources(directory.path)
    comparison.remove_comparison(folder)  # it may be of runs that have been set aside since
    try:
        if departures:
            raise leaderboard.departing(track, departures)
        results = sources.results_of(map(directory.run, directory.plan().runs()))
        board = leaderboard.rank(options.track, results, sources.curves())
    except leaderboard.Unranked as why:
        print(f"Not ranked, since {why}")
        return int(bool(ended.failures))
    page = comparison.write_comparison(board, folder)
    print(f"\n{comparison.in_words(board)}\n\n{comparison.verdict(board)}")
    print(f"Curves and tables: {os.path.relpath(page)}")
    print(f"LaTeX: {os.path.relpath(folder / 'tables' / 'scores.tex')}")
    return 0
