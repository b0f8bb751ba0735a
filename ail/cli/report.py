"""`ail report` and `ail table`."""

import argparse
from pathlib import Path

from ail import analysis
from ail.errors import InputError
from ail.files import write_text


def command(options: argparse.Namespace) -> int:
    """Write the report, and print where it is."""
    print(f"Report: {analysis.write_report(options.folders, options.out, _names(options.name))}")
    return 0


def table(options: argparse.Namespace) -> int:
    """Print or write the table."""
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


def _names(given: list[str]) -> dict[str, str]:
    names = {}
    for text in given:
        old, _, new = (part.strip() for part in text.partition("="))
        if not (old and new):
            raise InputError(f"'{text}' is not OLD=NEW. An example: --name bc=BC")
        names[old] = new
    return names
