"""Print finished runs as a CSV table, a row a run: `python experiments/tabulate.py runs/*`."""

import csv
import sys
from pathlib import PurePath

from ail.runs.directory import RunDirectory

SETTINGS = ("env", "method", "seed")
FIGURES = ("final_score", "final_return", "random_return", "expert_return")


def main(paths: list[str]) -> None:
    """Write the table to standard output."""
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow([*SETTINGS, "demos", "status", "steps", *FIGURES])
    for run in map(RunDirectory, paths):
        config, result = run.read_config(), run.read_result()
        if config is None or result is None:
            sys.exit(f"{run.path} holds no run that has ended")
        figures = (getattr(result, name) for name in FIGURES)
        rounded = (None if figure is None else round(figure, 3) for figure in figures)
        demos = PurePath(config["demos"]["source"] or "").name
        table.writerow(
            [*(config[name] for name in SETTINGS), demos, result.status, result.steps, *rounded]
        )


if __name__ == "__main__":
    main(sys.argv[1:])
