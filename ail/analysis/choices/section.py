"""A report's section on the choices."""

import pandas as pd

from ail.analysis import labels
from ail.analysis.cells import metric_name
from ail.analysis.choices import effects, figures
from ail.analysis.choices.percentiles import choice_table, quantile_table
from ail.analysis.choices.sample import Sample
from ail.analysis.page import Page

_MOST_PAIRS, _MOST_NAMED = 4, 5
_SWITCHES = {"true": "on", "false": "off"}


def add_choices(page: Page, results: pd.DataFrame, metric: str) -> list[str]:
    """Add the choices' tables and figures if the runs have any, and return the findings."""
    ranking = effects.importance(sample := Sample.of(results, metric))
    # In a comparison, the method is no choice among others, and has a section of its own.
    if set(ranking["choice"]) <= {"method", labels.DEMONSTRATIONS}:
        return []
    pairs = effects.interactions(sample)
    page.heading("How much each choice matters")
    page.figure("importance", figures.plot_importance(sample, metric))
    shown = ranking.assign(
        share=ranking["share"].map("{:.1%}".format),
        p=ranking["p"].map("{:.1g}".format),
        matters=ranking["matters"].map({True: "yes", False: "unclear"}),
    )
    caption = f"The gap is between the best and the worst value's mean {metric_name(metric)}."
    page.table("importance", shown, caption, ranking)
    page.data("interactions", pairs)

    page.heading("Each choice")
    page.say(
        "Above: a high percentile of the score among the runs with each value, which shows what "
        "the value makes possible. It is the 95th where the runs can bear that. Below: how much "
        "more often than by chance the value is among the top configurations. A line is one "
        "standard deviation over 20 random halves of the configurations."
    )
    tables = [choice_table(sample, choice) for choice in ranking["choice"]]
    for choice, table in zip(ranking["choice"], tables, strict=True):
        page.figure(f"choice {choice}", figures.draw_choice(table, metric))
    page.data("choices", pd.concat(tables))

    shown_pairs = pairs[pairs["matters"]][["first", "second"]].to_numpy().tolist()[:_MOST_PAIRS]
    caption, first_two = "The effect of each depends on the other.", list(ranking["choice"][:2])
    if not shown_pairs and (sample.choices[first_two].count(axis=1) == 2).any():
        shown_pairs = [first_two]
        caption = "The first two choices. No pair's interaction was beyond chance."
    if shown_pairs:
        page.heading("Pairs of choices")
    for pair in shown_pairs:
        page.figure(f"pair {' '.join(pair)}", figures.plot_pair(sample, pair, metric), caption)
    if metric == "average_score":
        page.heading("How high the scores go")
        caption = "A quantile is left out where fewer than two runs would lie above it."
        page.table("quantiles", quantile_table(results), caption)
    return _findings(ranking, pairs, metric)


def _findings(ranking: pd.DataFrame, pairs: pd.DataFrame, metric: str) -> list[str]:
    """Word `importance` and `interactions`."""
    clear, name = ranking[ranking["matters"]], metric_name(metric)
    said = [
        f"{row.choice} {'mattered most' if place == 0 else 'also mattered'}. The mean {name} was "
        f"{row.gap:,.2f} higher when it was {_SWITCHES.get(row.best, row.best)} than when it was "
        f"{_SWITCHES.get(row.worst, row.worst)}, and it explains {row.share:.0%} of the variance."
        for place, row in enumerate(clear.head(_MOST_NAMED).itertuples())
    ]
    if len(clear) > _MOST_NAMED:
        said.append(f"These mattered too: {', '.join(clear['choice'][_MOST_NAMED:])}.")
    said += [
        f"The effect of {row.first} depended on {row.second}."
        for row in pairs[pairs["matters"]].head(3).itertuples()
    ]
    if rest := ranking[~ranking["matters"]]["choice"].tolist():
        which = ", ".join(rest) if len(rest) <= _MOST_NAMED else f"{len(rest)} choices"
        said.append(
            f"With {ranking['configurations'].max():,} configurations, the effect of {which} could "
            "not be told from chance. That does not show that there is none."
        )
    return said
