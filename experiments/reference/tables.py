"""The manual's tables of the benchmark and of the other stored scores."""

import math

import pandas as pd

from ail import analysis
from ail.analysis.leaderboard import ranked_tracks
from ail.analysis.scores import figures
from ail.benchmark.likeness import ENOUGH
from ail.benchmark.sprint import find_track, tracks
from reference import search
from reference.stored import FOLDER, runs_of


def leaderboard(track: str) -> pd.DataFrame:
    """Return a track's standings, and a last row for the references that it still lacks."""
    found, names = find_track(track), list[str]()
    table = pd.DataFrame(columns=["Method", "Row", "Mean score"])
    if track in ranked_tracks():
        board = analysis.rank(track)
        table, names = analysis.standings(board), board.listed()
        table.insert(2, "Row", [f"`{name}`" for name in names])
    if left := ", ".join(f"`{name}`" for name in found.references if name not in names):
        table.loc[len(table), ["Row", "Mean score"]] = left, "not run yet"
    return table.fillna("")


def searched() -> pd.DataFrame:
    """Return each candidate's score in each search that has ended, with the chosen one in bold."""
    rows = []
    for each in search.searches():
        if (scores := each.scores()) is not None:
            cells = [f"{score:z.2f}" for score in scores]
            chosen = each.chosen()
            cells[chosen] = f"**{cells[chosen]}**"
            candidates = {f"Candidate {number}": cell for number, cell in enumerate(cells, 1)}
            rows.append({"Row": f"`{each.method}`", "On": f"`{each.track.name}`"} | candidates)
    return pd.DataFrame(rows)


def beside_sbx() -> pd.DataFrame:
    """Return the returns of our TD3 and PPO and of SBX's, in the order of the seeds."""
    runs, curves = runs_of("learners"), analysis.load_curves(FOLDER / "learners")
    ours = curves.join(runs.set_index("run")[["method", "seed"]], on="run").assign(library="ail")
    points = pd.concat([ours, pd.read_csv(FOLDER.with_name("sbx.csv")).assign(library="SBX")])
    returns = points.sort_values("step").groupby(["method", "library", "seed"])["return"]
    cells = (
        returns.agg(["mean", "last"])
        .map("{:,.0f}".format)
        .groupby(["method", "library"])
        .agg("; ".join)
    )
    table = cells.rename(str.upper, level="method").reset_index()
    return table.set_axis(["Learner", "Library", "Mean over the curve", "Final return"], axis=1)


def every_seed(method: str) -> pd.DataFrame:
    """Return each of a method's final scores on the locomotion tasks, in the order of the seeds."""
    runs, tasks = analysis.load_reference().sort_values("seed"), list(find_track("sparse").tasks)
    runs = runs[(runs["method"] == method) & runs["env"].isin(tasks)]
    cells = figures(runs, "final_score").map("{:z.2f}".format)
    table = cells.groupby([runs["track"], runs["env"]]).agg(", ".join).unstack()
    table = table.reindex(index=[name for name in tracks() if name in table.index], columns=tasks)
    return table.fillna("").rename("`{}`".format).rename_axis("Track").reset_index()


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
