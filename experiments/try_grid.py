"""Draw configurations from the study's wide grid, and train each on Hopper for a few updates.

It prints how each one ended, and stops with a traceback at the first crash.
"""

import argparse
import collections
import random
import tempfile
from typing import Any

import jax

import ail
from ail.settings.choices import list_choices
from ail.training.config import Config

NOT_IN_THE_WIDE_GRID = ("C7", "C27", "C44", "C56")


def draw(seed: int) -> dict[str, Any]:
    """Draw each choice uniformly, and a sub-choice only where it is active."""
    generator, drawn = random.Random(seed), {"reward.name": "discriminator"}
    choices = [c for c in list_choices(Config) if c.study and c.study not in NOT_IN_THE_WIDE_GRID]
    for choice in sorted(choices, key=lambda choice: choice.key != "learner.name"):
        if any(way.items() <= drawn.items() for way in choice.active):
            drawn[choice.key] = generator.choice([v for v in choice.values if v != "online"])
    return drawn


def shortened(drawn: dict[str, Any]) -> dict[str, Any]:
    """Cut a run to 16 updates, or to one of PPO's, after at most five steps of cloning."""
    length = {"steps": 272, "replay.start": 256}
    if drawn["learner.name"] == "ppo":
        length = {"steps": 256 * drawn["learner.unroll"]}
    brief = {"pretrain.steps": min(5, drawn["pretrain.steps"]), "eval.episodes": 1}
    return {**drawn, **length, **brief, "eval.every": length["steps"], "protocol": None}


def main() -> None:
    """Try the configurations in turn."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first configuration's seed")
    parser.add_argument("--count", type=int, default=200)
    options = parser.parse_args()
    endings: collections.Counter[str] = collections.Counter()
    for seed in range(options.first, options.first + options.count):
        drawn = draw(seed)
        with tempfile.TemporaryDirectory() as out:
            result = ail.run("hopper", "best", seed=seed, out=out, settings=shortened(drawn))
        print(seed, drawn["learner.name"], result.status, result.reason or "", flush=True)
        endings[result.status] += 1
        if seed % 20 == 19:
            jax.clear_caches()  # each configuration leaves its programs in memory
    print(dict(endings))


if __name__ == "__main__":
    main()
