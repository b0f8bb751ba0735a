"""`ail weights`."""

import argparse

import numpy as np

from ail.runs.directory import load_weights


def command(options: argparse.Namespace) -> int:
    """Print a line for each array. Both the norm and the distance are Euclidean."""
    weights = load_weights(options.run)
    rows = []
    for name, array in weights.items():
        twin = name.removeprefix("target_") if name.startswith("target_") else f"target_{name}"
        apart = f"{np.linalg.norm(array - weights[twin]):.3g}" if twin in weights else ""
        rows.append((name, str(array.shape), f"{np.linalg.norm(array):.3g}", apart))
    width = max(map(len, weights), default=0)
    for name, shape, norm, apart in [("name", "shape", "norm", "distance from twin"), *rows]:
        print(f"{name:{width}}  {shape:14}  {norm:8}  {apart}".rstrip())
    return 0
