"""What a report's tables come to, in sentences."""

import pandas as pd

from ail.analysis.method_figures import overall
from ail.analysis.style import metric_name, runs_text

_MOST_NAMED = 5
_LEAST_FOR_A_CLAIM = 5  # with fewer runs, an interval is little more than their range


def of_choices(ranking: pd.DataFrame, pairs: pd.DataFrame, metric: str) -> list[str]:
    """Word `importance` and `interactions`."""
    clear, name = ranking[ranking["matters"]], metric_name(metric)
    said = [
        f"{row.choice} {'mattered most' if place == 0 else 'also mattered'}: {row.best} beat "
        f"{row.worst} by {row.gap:,.2f} in mean {name}. "
        f"It explains {row.share:.0%} of the variance."
        for place, row in enumerate(clear.head(_MOST_NAMED).itertuples())
    ]
    if len(clear) > _MOST_NAMED:
        said.append(f"So did {', '.join(clear['choice'][_MOST_NAMED:])}.")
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


def of_methods(means: pd.DataFrame, metric: str) -> list[str]:
    """Word `interquartile_means`."""
    ranked = overall(means)
    best, name = ranked.iloc[0], metric_name(metric)
    figure = f"{best['iqm']:z,.2f} on {best['panel']} ({runs_text(best['runs'])}"
    few = best["runs"] < _LEAST_FOR_A_CLAIM
    if pd.notna(best["low"]):
        figure += (
            f"; {'from' if few else '95% interval'} {best['low']:z,.2f} to {best['high']:z,.2f}"
        )
    if pd.notna(best["mean_return"]) and metric != "final_return":
        figure += f"; mean return {best['mean_return']:z,.0f}"
    kind = name if best["runs"] == 1 else f"interquartile mean of the {name}"
    if len(ranked) == 1:
        return [f"For {best['method']}, the {kind} was {figure})."]
    said = [f"{best['method']} had the highest {kind}: {figure})."]
    if few or pd.isna(best["low"]):
        return [*said, "With so few runs, this order may be chance."]
    apart = ranked[ranked["high"] < best["low"]]["method"]
    if len(apart):
        said.append(f"Its interval lies wholly above that of {_some(apart.tolist())}.")
    if close := [method for method in ranked["method"][1:] if method not in set(apart)]:
        said.append(f"Its interval does not set it apart from {_some(close)}.")
    return said


def of_counts(results: pd.DataFrame) -> str:
    """Word how many runs are in each state, and what is done with them."""
    fates = {
        "finished": "finished",
        "diverged": "diverged (counted as the worst score)",
        "failed": "failed (left out)",
        "unfinished": "unfinished (left out)",
    }
    counts = results["status"].value_counts()
    parts = [f"{counts[status]:,} {fate}" for status, fate in fates.items() if status in counts]
    return f"{runs_text(len(results))}: {', '.join(parts)}."


def _some(names: list[str]) -> str:
    return "; ".join(names) if len(names) <= 3 else f"{len(names)} others"
