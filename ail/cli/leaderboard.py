"""`ail leaderboard`."""

import argparse

import pandas as pd

from ail.analysis.comparison import in_words
from ail.analysis.leaderboard import rank, ranked_tracks
from ail.benchmark.sprint import HEADLINE


def command(options: argparse.Namespace) -> int:
    """Print the references' standings."""
    stored = ranked_tracks() or [HEADLINE]
    boards = [rank(name) for name in ([options.track] if options.track else stored)]
    if options.json:
        print(pd.concat(board.summary() for board in boards).to_json(orient="records", indent=2))
    else:
        print(*map(in_words, boards), sep="\n\n")
    return 0
