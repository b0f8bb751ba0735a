"""The manual's tables of the benchmark and of the other stored scores."""

import math

import pandas as pd

from ail import analysis
from ail.analysis.scores import figures
from ail.benchmark.likeness import ENOUGH
from ail.benchmark.sprint import find_track, tracks
from reference import make
from reference.jobs import lacking
from reference.stored import runs_of


def leaderboard(track: str) -> pd.DataFrame:
    """Return a track's standings, and a last row for the references that it still lacks."""
    table = analysis.standings(analysis.rank(track))
    left = [name for name in find_track(track).references if name not in set(table["Method"])]
    table["Method"] = table["Method"].map("`{}`".format)
    if left:
        table.loc[len(table), ["Method", "IQM"]] = ", ".join(f"`{n}`" for n in left), "not run yet"
    return table.fillna("")


def every_seed(method: str) -> pd.DataFrame:
    """Return each of a method's final scores, in the order of the seeds."""
    runs = analysis.load_reference().sort_values("seed")
    runs = runs[runs["method"] == method]
    cells = figures(runs, "final_score").map("{:z.2f}".format)
    table = cells.groupby([runs["track"], runs["env"]]).agg(", ".join).unstack()
    table = table.reindex(index=list(tracks()), columns=list(find_track("sparse").tasks))
    return table.fillna("").rename("`{}`".format).rename_axis("Track").reset_index()


def full_length() -> pd.DataFrame:
    """Return the scores of `best` at full length, and a last row for the tasks that it lacks."""
    left = [job.task for job in lacking(make.full_length())]
    done = scores("best") if len(left) < len(make.BEST_TASKS) else None
    waiting = {"Task": ", ".join(f"`{task}`" for task in left), "Final scores": "not run yet"}
    return pd.concat([done, pd.DataFrame([waiting] if left else [])]).fillna("")


def scores(*names: str) -> pd.DataFrame:
    """Return some sweeps' final scores in the order of the seeds, and their median return."""
    table = pd.DataFrame(
        {
            "Task": f"`{task}`",
            "Method": method,
            "Final scores": ", ".join(figures(runs, "final_score").map("{:z.2f}".format)),
            "Return": f"{runs['final_return'].median():z,.0f}",
        }
        for (task, method), runs in runs_of(*names).sort_values("seed").groupby(["env", "method"])
    )
    return table if table["Method"].nunique() > 1 else table.drop(columns="Method")


def minutes(*names: str) -> pd.DataFrame:
    """Return the table of `scores`, with the time of each row's longest run."""
    longest = runs_of(*names).groupby(["env", "method"])["total_seconds"].max() / 60
    table = scores(*names).assign(Minutes=longest.map("{:.1f}".format).to_numpy())
    return table.assign(Method=table["Method"].str.partition(" from ")[0])


def handling(*names: str) -> pd.DataFrame:
    """Return some sweeps' returns and success in the order of the seeds, and their longest run."""
    runs = runs_of(*names).sort_values("seed")
    runs["method"] = runs["method"].str.extract(r"^([a-z]+)", expand=False)

    def listed(values: pd.Series, form: str) -> str:
        return ", ".join(values.map(form.format))

    return pd.DataFrame(
        {
            "Task": f"`{task}`",
            "Episodes": int(shown),
            "Method": f"`{method}`",
            "Returns": listed(
                cell["final_return"], "{:.2f}" if cell["final_return"].abs().max() < 2 else "{:.0f}"
            ),
            "Success": listed(cell["final_success"], "{:.0%}"),
            "At the end": listed(cell["final_success_at_end"], "{:.0%}"),
            "Minutes": f"{cell['total_seconds'].max() / 60:.1f}",
        }
        for (task, shown, method), cell in reversed(
            list(runs.groupby(["env", "demos.trajectories", "method"]))
        )
    )


def likeness(*names: str) -> pd.DataFrame:
    """Count the runs with too low a likeness by their score, the reference runs included."""
    runs = pd.concat([analysis.load_reference(), runs_of(*names)], ignore_index=True)
    runs = runs.dropna(subset=["final_score", "final_likeness"])
    bands = ["under 0.5", "0.5 to 0.8", "0.8 or more"]
    band = pd.cut(runs["final_score"], [-math.inf, 0.5, 0.8, math.inf], right=False, labels=bands)
    return pd.DataFrame(
        {
            "Final score": name,
            "Runs": len(values),
            "Their likeness": f"{values.min():.2f} to {values.max():.2f}",
            f"Under {ENOUGH}": (values < ENOUGH).sum(),
        }
        for name, values in runs["final_likeness"].groupby(band, observed=True)
    )
