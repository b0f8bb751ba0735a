"""Train the wide sweep's first trials on Hopper, each for a few updates.

It prints how each one ended, and stops with a traceback at the first crash.
"""

import argparse
import collections
import tempfile
from typing import Any

import jax

import ail
from ail.sweeps.file import read_sweep
from ail.sweeps.trials import Design


def shortened(drawn: dict[str, Any]) -> dict[str, Any]:
    """Cut a run to 16 updates, or to one of PPO's, after at most five steps of cloning."""
    length = {"steps": 272, "replay.start": 256}
    if drawn["learner"] == "ppo":
        length = {"steps": 256 * drawn["learner.unroll"]}
    brief = {"pretrain.steps": min(5, drawn["pretrain.steps"]), "eval.episodes": 1}
    return {**drawn, **length, **brief, "eval.every": length["steps"], "protocol": None}


def main() -> None:
    """Try the trials in turn."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first trial's number")
    parser.add_argument("--count", type=int, default=200)
    options = parser.parse_args()
    trials = Design(read_sweep("wide", {})).trials(options.first + options.count)
    endings: collections.Counter[str] = collections.Counter()
    for number, (_, drawn) in enumerate(trials[options.first :], options.first):
        with tempfile.TemporaryDirectory() as out:
            result = ail.run("hopper", "best", seed=number, out=out, settings=shortened(drawn))
        print(number, drawn["learner"], result.status, result.reason or "", flush=True)
        endings[result.status] += 1
        if number % 20 == 19:
            jax.clear_caches()  # each trial leaves its programs in memory
    print(dict(endings))


if __name__ == "__main__":
    main()
