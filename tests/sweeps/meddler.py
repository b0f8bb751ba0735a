"""A user's module, which the tests' sweeps name. It also lets a test hold or break their runs."""

import contextlib
import os
import resource
import time
from pathlib import Path

from ail.extend import RewardFunction, component, setting
from ail.training.trainer import Trainer

FOLDER = Path(__file__).parent


@component
class Scaled(RewardFunction):
    scale: float = setting(1.0, "Of the logit.", traced=True)

    def __call__(self, logit):
        return self.scale * logit


def orders(name):
    """Each is a link's text, since a file that this module read would count as its input."""
    with contextlib.suppress(FileNotFoundError):
        return os.readlink(FOLDER / name).split()
    return []


def meddling(trainer, advance=Trainer.advance):
    seed, step = trainer.config.seed, trainer.step
    if step == 700 and str(seed) in orders("crash"):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.abort()
    if step == 700 and str(seed) in orders("raise"):
        raise RuntimeError("the simulator broke")
    # Seeds run in pairs, one after another, so this counts the steps of the whole sweep.
    while any(seed // 2 * 1200 + step >= int(limit) for limit in orders("hold")):
        (FOLDER / f"held-{os.getpid()}").touch()
        time.sleep(0.02)
    advance(trainer)


Trainer.advance = meddling
