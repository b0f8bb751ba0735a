"""`ail report`."""

import argparse
from typing import Any


def register(commands: Any) -> None:
    """Add the command."""
    summary = (
        "turn runs or sweeps into one HTML page, with figures as PDF and tables as CSV and LaTeX"
    )
    parser = commands.add_parser("report", help=summary, description=summary)
    parser.add_argument(
        "folders", nargs="+", metavar="DIR", help="a run, a sweep or a folder of them"
    )
    parser.add_argument("--out", metavar="DIR", help="default: report/ in the first")
    parser.set_defaults(command=command)


def command(options: argparse.Namespace) -> int:
    """Write the report, and print where it is."""
    from ail.analysis.report import write_report

    print(f"Report: {write_report(options.folders, options.out)}")
    return 0
