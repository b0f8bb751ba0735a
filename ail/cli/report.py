"""`ail report` and `ail table`."""

import argparse
from pathlib import Path
from typing import Any

from ail.errors import InputError

METRIC_HELP = "final_score (the default), average_score, final_return or final_success"


def register(commands: Any) -> None:
    """Add both commands."""
    summary = (
        "turn runs or sweeps into one HTML page, with figures as PDF and tables as CSV and LaTeX"
    )
    parser = commands.add_parser("report", help=summary, description=summary)
    _add_shared(parser, "a method")
    parser.add_argument("--out", metavar="DIR", help="default: report/ in the first")
    parser.set_defaults(command=command)

    summary = "print the LaTeX table of a paper, with a row a method and a column a task"
    parser = commands.add_parser("table", help=summary, description=summary)
    _add_shared(parser, "a method or a task")
    add = parser.add_argument
    add("--out", metavar="FILE", help="write it there")
    add("--metric", default="final_score", help=METRIC_HELP)
    add(
        "--statistic",
        choices=("iqm", "mean"),
        default="iqm",
        help="the interquartile mean with its interval (the default), or mean ± standard deviation",
    )
    add("--bold", action="store_true", help="set the best of each column in bold")
    add("--by-demonstrations", action="store_true", help="group rows by how many they had")
    parser.set_defaults(command=table)


def command(options: argparse.Namespace) -> int:
    """Write the report, and print where it is."""
    from ail.analysis.report import write_report

    print(f"Report: {write_report(options.folders, options.out, _names(options.name))}")
    return 0


def table(options: argparse.Namespace) -> int:
    """Print or write the table."""
    from ail import analysis
    from ail.files import write_text

    names = _names(options.name)
    results = analysis.load_results(options.folders)
    laid_out = analysis.paper_table(
        analysis.interquartile_means(results, options.metric),
        statistic=options.statistic,
        bold=options.bold,
        names=names,
        short=True,
        by_demonstrations=options.by_demonstrations,
    )
    if options.out:
        write_text(Path(options.out).expanduser(), analysis.to_latex(laid_out))
    else:
        print(analysis.to_latex(laid_out), end="")
    return 0


def _add_shared(parser: argparse.ArgumentParser, named: str) -> None:
    add = parser.add_argument
    add("folders", nargs="+", metavar="DIR", help="a run, a sweep or a folder of them")
    add("--name", action="append", default=[], metavar="OLD=NEW", help=f"what to call {named}")


def _names(given: list[str]) -> dict[str, str]:
    names = {}
    for text in given:
        old, _, new = (part.strip() for part in text.partition("="))
        if not (old and new):
            raise InputError(f"'{text}' is not OLD=NEW. An example: --name bc=BC")
        names[old] = new
    return names
