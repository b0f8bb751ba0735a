"""The manual's tables of the study of choices."""

import functools
from pathlib import Path

import pandas as pd

from ail import analysis
from ail.analysis.choices import Sample


@functools.cache
def _study() -> pd.DataFrame:
    return analysis.load_results(Path(__file__).parents[1] / "results" / "study")


def study_ranking() -> pd.DataFrame:
    """Return the choices that matter beyond chance, by how much."""
    ranking = analysis.importance(_study())
    ranking = ranking[ranking["matters"]]
    return pd.DataFrame(
        {
            "Choice": ranking["choice"].map("`{}`".format),
            "Variance explained": ranking["share"].map("{:.0%}".format),
            "p": ranking["p"].map("{:.1g}".format),
        }
    )


def study_values(choice: str) -> pd.DataFrame:
    """Return each value's mean average score on each task, with its standard error."""
    sample = Sample.of(_study(), "average_score")
    return pd.DataFrame(
        {f"`{choice}`": f"`{value}`"}
        | {
            task: f"{part.mean():z.3f} ± {part.sem():.3f}"
            for task, part in runs.groupby("env")["score"]
        }
        for value, runs in sample.runs.groupby(sample.choice(choice), observed=True)
    )
