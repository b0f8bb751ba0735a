"""`ail tune`."""

import argparse
from pathlib import Path

from ail.runs.sweep import SweepDirectory
from ail.sweeps.tuning import tune


def command(options: argparse.Namespace) -> int:
    """Write the preset, and print what was chosen."""
    sweep, out = SweepDirectory(options.directory), Path(options.out).expanduser()
    winner, preset = tune(sweep, out, options.metric, options.method, options.extends)
    print(
        f"Trial {winner.trial} ({winner.runs['method'].iloc[0]}) is the best of {winner.among:,}, "
        f"with a mean {options.metric} of {winner.mean:z,.2f} over seeds and tasks.\n"
        f"Preset: {out}, which extends {preset['extends']}. It was tuned on seeds "
        f"{preset['tuned_on']}, so report it on others."
    )
    return 0
