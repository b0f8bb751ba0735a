"""`ail weights`."""

import argparse
from typing import Any


def register(commands: Any) -> None:
    """Add the command."""
    summary = "list a finished run's arrays, and how far each is from its target twin"
    parser = commands.add_parser("weights", help=summary, description=summary)
    parser.add_argument("run", metavar="RUN", help="a run directory")
    parser.set_defaults(command=command)


def command(options: argparse.Namespace) -> int:
    """Print a line for each array. Both the norm and the distance are Euclidean."""
    import numpy as np

    from ail.runs.directory import load_weights

    weights = load_weights(options.run)
    rows = [("name", "shape", "norm", "distance from twin")]
    for name, array in weights.items():
        twin = name.removeprefix("target_") if name.startswith("target_") else f"target_{name}"
        apart = f"{np.linalg.norm(array - weights[twin]):.3g}" if twin in weights else ""
        rows.append((name, str(array.shape), f"{np.linalg.norm(array):.3g}", apart))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    return 0
