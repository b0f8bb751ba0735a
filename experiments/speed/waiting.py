"""What a user waits for: whole commands, with start-up, compiling and evaluating."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import pandas as pd

import ail
from ail.config.presets import build_config
from ail.runs.directory import RunDirectory
from ail.training.setup import Preparer
from speed import peers
from speed.contest import Entry, command

GOAL, PATIENCE = 0.9, 3600
_SEEDS = (101, 102, 103)


def _ail(*words: object) -> list[str]:
    return [sys.executable, "-m", "ail", *map(str, words)]


def to_the_goal(installed: Path) -> pd.DataFrame:
    """Return a row for each seed of our default on Hopper, and one for `imitation`'s GAIL."""
    python = peers.python_of("imitation", installed)
    with tempfile.TemporaryDirectory() as scratch:
        folder, rows = Path(scratch), []
        for seed in _SEEDS:
            out = folder / str(seed)
            entry = Entry(_ail("run", "--env=hopper", f"--seed={seed}", f"--out={out}"))
            rows.append({"contestant": "ail's default", "seed": seed, **_watch(entry, out)})
        peers.write_demonstrations(folder / "hopper.npz", seed := _SEEDS[0])
        mujoco.mj_saveModel(ail.make_env("hopper").model, str(folder / "hopper.mjb"))
        scale = Preparer()(build_config("hopper", "best", [{"seed": seed}])).score_scale
        entry = Entry(command("peer_gail", folder, seed, *scale, python=python))
        rows.append({"contestant": "imitation's GAIL", "seed": seed, **_watch(entry, folder)})
    return pd.DataFrame(rows).assign(device="cpu")


def _watch(entry: Entry, out: Path) -> dict[str, Any]:
    """Stop a run at its first evaluation that reaches the goal, or when patience runs out."""
    started, rows = time.perf_counter(), [{"step": 0, "score": -np.inf}]
    with entry.start(stdout=subprocess.DEVNULL) as process:
        while (waited := time.perf_counter() - started) < PATIENCE and process.poll() is None:
            rows = RunDirectory(out).read_log("evaluations") or rows
            if max(row["score"] for row in rows) >= GOAL:
                break
            time.sleep(0.05 + waited / 500)
        process.kill()
    if not rows[-1]["step"]:
        raise ail.InputError(f"{' '.join(entry.command)} stopped early. Its message is above.")
    return {"seconds": waited, "steps": rows[-1]["step"], "score": max(r["score"] for r in rows)}


def goal_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each contestant's seeds in turn."""
    short = np.where(rows["score"] < GOAL, "over ", "")
    cells = {
        "Seeds": rows["seed"].map(str),
        f"Seconds to {GOAL}": short + rows["seconds"].map("{:,.0f}".format),
        "Steps": rows["steps"].map("{:,}".format),
        "Best score by then": rows["score"].map("{:.2f}".format),
    }
    joined = pd.DataFrame(cells).groupby(rows["contestant"], sort=False).agg("; ".join)
    return joined.rename_axis("").reset_index()


def whole_runs(task: str = "ant") -> pd.DataFrame:
    """Return a row for a default run on one core, and one for the same run on two."""
    rows, weights = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for cores in (1, 2):
            out, started = Path(scratch, str(cores)), time.perf_counter()
            run = _ail("run", f"--env={task}", f"--seed={_SEEDS[0]}", f"--out={out}")
            if Entry(run, cores).start(stdout=2).wait():
                raise ail.InputError(f"the run on {task} has failed. Its message is above.")
            seconds, result = time.perf_counter() - started, ail.load_results(out).iloc[0]
            weights.append(ail.load_weights(out))
            same = all(np.array_equal(weights[0][name], w) for name, w in weights[-1].items())
            row = {"contest": task, "cores": cores, "seconds": seconds, "same": same}
            rows.append(row | {"score": result["final_score"], "device": result["device"]})
    return pd.DataFrame(rows)


def whole_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each run beside the first."""
    return pd.DataFrame(
        {
            f"Cores for {rows['contest'].iloc[0]}": rows["cores"],
            "Seconds": rows["seconds"].map("{:.0f}".format),
            "Times as fast": (rows["seconds"].iloc[0] / rows["seconds"]).map("{:.2f}".format),
            "Score": rows["score"].map("{:.2f}".format),
            "Weights": np.where(rows["same"], "the same", "DIFFERENT"),
        }
    )
