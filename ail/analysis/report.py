"""The report: which figures and tables a set of runs can bear, and in what order."""

import contextlib
import logging
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from ail.analysis import findings, labels, method_figures, methods, scores
from ail.analysis.cells import metric_name
from ail.analysis.choices.section import add_choices
from ail.analysis.export import write_csv
from ail.analysis.page import Page
from ail.analysis.paper import check_names, paper_table
from ail.analysis.tables import CURVES_FILE, Paths, Sources, listed
from ail.errors import InputError
from ail.runs.search import REPORT_FOLDER, RUNS_FILE


def write_report(
    paths: Paths, out: str | os.PathLike[str] | None = None, names: Mapping[str, str] | None = None
) -> Path:
    """Write a report on the runs under `paths`, and return its page.

    It goes to `out`, or else to `report` in the first of them. `names` maps methods to what its
    figures, findings and tables of scores call them.
    """
    folders = listed(paths)
    folder = Path(out).expanduser() if out else folders[0] / REPORT_FOLDER
    with _collected_notices() as caveats:
        sources = Sources(folders, replaced=folder)
        results, curves = sources.results, sources.curves()
        renamed = _renamed(results, names or {})
        page, said = Page(folder), ["No run has ended yet."]
        if scores.figures(results, "final_score").notna().any():
            said = add_choices(page, renamed, "average_score")
            said += _add_methods(page, renamed, curves, "final_score")
        elif scores.figures(results, "final_return").notna().any():
            said = add_choices(page, renamed, "final_return")
            said += _add_methods(page, renamed, curves, "final_return")
        elif (results["status"] != "unfinished").any():
            said = ["No run has ended with a score or a return."]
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


def _renamed(results: pd.DataFrame, names: Mapping[str, str]) -> pd.DataFrame:
    check_names(names, results["method"])
    shown = results["method"].map(lambda method: names.get(method, method))
    if shown.nunique() < results["method"].nunique():
        raise InputError("two methods would share a name, and be pooled. Give each its own.")
    return results.assign(method=shown)


def _add_methods(page: Page, results: pd.DataFrame, curves: pd.DataFrame, metric: str) -> list[str]:
    runs = methods.labelled(results, metric)
    means, shared = methods.summarise(runs, metric), methods.on_shared_tasks(runs)
    page.heading("Scores")
    _table(page, "scores", means)
    with_goals = {
        success: results[results["env"].isin(results["env"][results[success].notna()])]
        for success in scores.SUCCESSES
        if results[success].notna().any()
    }
    for success, table in with_goals.items():
        _table(page, scores.SUCCESSES[success], methods.interquartile_means(table, success))
    if len(numbered := runs[runs["name"].str.contains(labels.NUMBERED)]):
        key = numbered[["name", "label"]].drop_duplicates().rename(columns={"label": "settings"})
        page.table("names", key, "The configurations whose settings are too many for a name.")
    if runs["name"].nunique() > 1:
        page.figure("means", method_figures.draw_means(means))
        best = methods.overall(means)["name"].iloc[0]
        page.figure("improvement", method_figures.plot_improvement(results, best, metric))
    if runs["name"].nunique() > 1 and len(shared):
        caption = "Performance profiles, on the tasks that every method has."
        page.figure("profiles", method_figures.plot_profiles(results, metric), caption)
    if runs["demonstrations"].nunique() > 1:
        caption = "The bands are the intervals and ranges of the table of scores."
        page.figure("demonstrations", method_figures.draw_demonstrations(means), caption)

    page.heading("Learning curves")
    for name, against in ("steps", "step"), ("time", "train_seconds"):
        figure = method_figures.plot_curves(results, curves, against, metric)
        page.figure(f"curves by {name}", figure)
    for success, table in with_goals.items():
        if (column := scores.SUCCESSES[success]) in curves:
            figure = method_figures.plot_curves(table, curves, "step", success)
            page.figure(f"curves of {metric_name(column)}", figure)
    if len(shared) in (0, len(runs)):
        return findings.of_methods(means, metric)
    on_shared = methods.summarise(shared, metric)
    on_shared["panel"] = on_shared["panel"].replace(scores.ALL, ", ".join(sorted({*shared["env"]})))
    return findings.of_methods(means, metric, on_shared)


def _table(page: Page, name: str, means: pd.DataFrame) -> None:
    table = paper_table(means, by_demonstrations=True)
    page.table(name, table, f"{table.attrs['caption']} A cell ends with its number of runs.", means)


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
