"""Time `ail.load_demos` on Hopper-shaped files of two sizes, each in a fresh process."""

import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

import ail

SIZES, EPISODE = (250_000, 1_000_000), 1000


def write(folder: Path, rows: int) -> None:
    """Write the same random transitions in each format."""
    random = np.random.default_rng(0)
    columns = {
        "observations": random.random((rows, 11), np.float32),
        "actions": random.random((rows, 3), np.float32),
        "rewards": random.random(rows, np.float32),
        "terminals": np.zeros(rows, bool),
        "timeouts": np.arange(1, rows + 1) % EPISODE == 0,
    }
    np.savez(folder / "flat.npz", **columns)
    ail.write_table(folder / "flat.csv", columns)
    with h5py.File(folder / "d4rl.hdf5", "w") as file:
        file.update(columns)


def load(path: Path) -> tuple[float, float]:
    """Return the seconds that loading takes, and the megabytes that it adds to the peak."""
    load_demos = ail.load_demos
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    load_demos(path)
    added = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return time.perf_counter() - start, added / 1024


if __name__ == "__main__":
    fresh = multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1)
    for size in SIZES:
        with tempfile.TemporaryDirectory() as name:
            fresh.apply(write, (Path(name), size))
            for path in sorted(Path(name).iterdir()):
                seconds, megabytes = fresh.apply(load, (path,))
                print(f"{path.name:<10} {size:>9,} rows {seconds:6.2f} s {megabytes:5.0f} MB")
