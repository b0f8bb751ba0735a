"""The report: which figures and tables a set of runs can bear, and in what order."""

import contextlib
import logging
import os
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from ail.analysis import choice_figures, effects, findings, method_figures, methods, scores
from ail.analysis.choices import Sample, choice_table, quantile_table
from ail.analysis.export import write_csv
from ail.analysis.page import Page
from ail.analysis.style import metric_name
from ail.analysis.tables import CURVES_FILE, RUNS_FILE, Paths, listed, load_curves, load_results

_MOST_PAIRS = 4


def write_report(paths: Paths, out: str | os.PathLike[str] | None = None) -> Path:
    """Write a report on the runs under `paths`, and return its page.

    It goes to `out`, or else to `report` in the first of them.
    """
    folders = listed(paths)
    with _collected_notices() as caveats:
        results, curves = load_results(folders), load_curves(folders)
        folder = Path(out).expanduser() if out else folders[0] / "report"
        page, said = Page(folder), ["No run has ended yet."]
        if results["status"].isin(["finished", "diverged"]).any():
            said = _analyse(page, results, curves)
    # A report is shared, so it does not say where the runs are kept.
    root = os.path.commonpath([os.path.dirname(run) for run in results["run"]] or [""])
    results, curves = (
        t.assign(run=[run[len(root) :].lstrip(os.sep) for run in t["run"]])
        for t in (results, curves)
    )
    lost = results[results["status"].isin(["diverged", "failed"])]
    if len(lost):
        page.heading("Runs that went wrong")
        page.table("lost", lost[["run", "status", "reason"]], "Why each ended.")
    write_csv(results, folder / RUNS_FILE)
    write_csv(curves, folder / CURVES_FILE)
    title = ", ".join(path.resolve().name for path in folders[:3]) + ", …" * (len(folders) > 3)
    return page.write(title, said, findings.of_counts(results), list(caveats))


def _analyse(page: Page, results: pd.DataFrame, curves: pd.DataFrame) -> list[str]:
    has_scores = results["final_score"].notna().any() or results["final_return"].isna().all()
    of_choices, of_methods = (
        ("average_score", "final_score") if has_scores else ["final_return"] * 2
    )
    sample = Sample.of(results, of_choices)
    ranking = effects.importance(sample)
    # In a comparison, the method is no choice among others, and has a section of its own.
    if set(ranking["choice"]) <= {"method", "demos.trajectories"}:
        return _methods(page, results, curves, of_methods)
    said = _choices(page, sample, ranking)
    if has_scores:
        page.heading("How high the scores go")
        caption = "A quantile is left out where fewer than two runs would lie above it."
        page.table("quantiles", quantile_table(results), caption)
    return said + _methods(page, results, curves, of_methods)


def _choices(page: Page, sample: Sample, ranking: pd.DataFrame) -> list[str]:
    metric, pairs = sample.metric, effects.interactions(sample)
    page.heading("How much each choice matters")
    page.figure("importance", choice_figures.plot_importance(sample, metric))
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
        page.figure(f"choice {choice}", choice_figures.draw_choice(table, metric))
    page.data("choices", pd.concat(tables))

    clear = pairs[pairs["matters"]].head(_MOST_PAIRS)
    shown_pairs = list(zip(clear["first"], clear["second"], strict=True))
    caption = "The effect of each depends on the other."
    if (
        not shown_pairs
        and len(ranking) > 1
        and sample.choices[list(ranking["choice"][:2])].notna().all(axis=1).any()
    ):
        shown_pairs = [tuple(ranking["choice"][:2])]
        caption = "The first two choices. No pair's interaction was beyond chance."
    if shown_pairs:
        page.heading("Pairs of choices")
    for pair in shown_pairs:
        page.figure(
            f"pair {' '.join(pair)}", choice_figures.plot_pair(sample, pair, metric), caption
        )
    return findings.of_choices(ranking, pairs, metric)


def _methods(page: Page, results: pd.DataFrame, curves: pd.DataFrame, metric: str) -> list[str]:
    means = methods.interquartile_means(results, metric)
    ranked = method_figures.overall(means)["method"]
    page.heading("Scores")
    caption = (
        f"Interquartile mean of the {metric_name(metric)}, its 95% interval from resampling runs, "
        "and the number of runs. With under five runs an interval is about their range, and "
        "covers the truth less often than that."
    )
    page.table("scores", methods.paper_table(means), caption, means)
    if len(with_goals := results[results["final_success"].notna()]):
        rates = methods.interquartile_means(with_goals, "final_success")
        caption = "The same for the share of episodes that reached the goal."
        page.table("success", methods.paper_table(rates), caption, rates)
    if len(ranked) > 1:
        page.figure("means", method_figures.plot_means(results, metric))
        page.figure("improvement", method_figures.plot_improvement(results, ranked.iloc[0], metric))
    if len(ranked) > 1 and len(methods.on_shared_tasks(methods.labelled(results, metric))):
        caption = "Performance profiles, with 95% bands, of up to eight."
        page.figure("profiles", method_figures.plot_profiles(results, metric), caption)
    if "demos.trajectories" in scores.varied(scores.scored(results, metric)):
        caption = "With 95% bands, for up to eight."
        page.figure("demonstrations", method_figures.plot_demonstrations(results, metric), caption)

    page.heading("Learning curves")
    for name, against in ("steps", "step"), ("time", "train_seconds"):
        figure = method_figures.plot_curves(results, curves, against, metric)
        page.figure(f"curves by {name}", figure, "The best eight." * (len(ranked) > 8))
    return findings.of_methods(means, metric)


@contextlib.contextmanager
def _collected_notices() -> Iterator[dict[str, None]]:
    """Gather each distinct warning given inside, and pass it on once."""
    notices: dict[str, None] = {}

    def is_new(record: logging.LogRecord) -> bool:
        new = record.getMessage() not in notices
        notices[record.getMessage()] = None
        return new

    names = ("ail.runs.search", "ail.analysis.tables", scores.__name__, methods.__name__)
    for name in names:
        logging.getLogger(name).addFilter(is_new)
    try:
        yield notices
    finally:
        for name in names:
            logging.getLogger(name).removeFilter(is_new)
