"""`ail tune`."""

import argparse
from pathlib import Path
from typing import Any

from ail.cli.report import METRIC_HELP


def register(commands: Any) -> None:
    """Add the command."""
    summary = "write a finished sweep's best configuration as a preset"
    parser = commands.add_parser("tune", help=summary, description=summary)
    add = parser.add_argument
    add("directory", metavar="DIR", help="the sweep")
    add("--out", metavar="FILE", default="tuned.yaml", help="default: %(default)s")
    add("--method", metavar="NAME", help="choose among this method's trials only")
    add("--metric", default="final_score", help=METRIC_HELP)
    add("--extends", metavar="NAME|FILE", help="what gives other tasks their settings")
    parser.set_defaults(command=command)


def command(options: argparse.Namespace) -> int:
    """Write the preset, and print what was chosen."""
    from ail.runs.sweep import SweepDirectory
    from ail.sweeps.tuning import tune

    sweep, out = SweepDirectory(options.directory), Path(options.out).expanduser()
    winner, preset = tune(sweep, out, options.metric, options.method, options.extends)
    print(
        f"Trial {winner.trial} ({winner.runs['method'].iloc[0]}) is the best of {winner.among:,}, "
        f"with a mean {options.metric} of {winner.mean:z,.2f} over seeds and tasks.\n"
        f"Preset: {out}, which extends {preset['extends']}. It was tuned on seeds "
        f"{preset['tuned_on']}, so report it on others."
    )
    return 0
