"""A report's section on the choices."""

import pandas as pd

from ail.analysis import labels
from ail.analysis.cells import metric_name
from ail.analysis.choices import effects, figures
from ail.analysis.choices.percentiles import choice_table, quantile_table
from ail.analysis.choices.sample import Sample
from ail.analysis.page import Page

_MOST_PAIRS = 4


def add_choices(page: Page, results: pd.DataFrame, metric: str) -> None:
    """Add the choices' tables and figures, if the runs have any."""
    ranking = effects.importance(sample := Sample.of(results, metric))
    # In a comparison, the method is no choice among others, and has a section of its own.
    if set(ranking["choice"]) <= {"method", labels.DEMONSTRATIONS}:
        return
    page.heading("How much each choice matters")
    page.figure("importance", figures.plot_importance(sample, metric))
    caption = (
        "A choice matters if its effect is beyond chance; one that does not may still have an "
        f"effect. The gap is between the best and the worst value's mean {metric_name(metric)}."
    )
    page.table("importance", ranking, caption)
    page.data("interactions", pairs := effects.interactions(sample))

    page.heading("Each choice")
    caption = (
        "Above: a high percentile of the score with each value. Below: how much more often than by "
        "chance the value is among the top configurations. A line is one standard deviation over "
        "20 random halves of the configurations."
    )
    tables = [choice_table(sample, choice) for choice in ranking["choice"]]
    for choice, table in zip(ranking["choice"], tables, strict=True):
        page.figure(f"choice {choice}", figures.draw_choice(table, metric), caption)
    page.data("choices", pd.concat(tables))
    caption = "The effect of each depends on the other."
    for pair in pairs[pairs["matters"]][["first", "second"]].to_numpy().tolist()[:_MOST_PAIRS]:
        page.figure(f"pair {' '.join(pair)}", figures.plot_pair(sample, pair, metric), caption)
    if metric == "average_score":
        page.heading("How high the scores go")
        caption = "A quantile is left out where fewer than two runs would lie above it."
        page.table("quantiles", quantile_table(results), caption)
