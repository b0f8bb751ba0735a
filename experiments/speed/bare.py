"""The contestant that sets the host's limit: `mujoco.batch` alone, in steps a second."""

import itertools
import sys
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch

from ail.envs.batch import EnvBatch
from ail.envs.locomotion import Locomotion
from ail.machine.host import cores
from speed.laps import serve

_RECORDED = 60


def main(task: str, count: int) -> None:
    """Step from states that a random policy visits, since a step's cost depends on its contacts."""
    env, random = Locomotion(task), np.random.default_rng(0)
    space: Any = env.action_space
    envs, recorded = EnvBatch(lambda: env, range(count)), []
    for _ in range(_RECORDED):
        actions = random.uniform(space.low, space.high, (count, env.model.nu))
        recorded.append((np.array([one["physics"] for one in envs.snapshot()["envs"]]), actions))
        envs.step(actions, np.ones(count, bool))
    batch, turns = Batch(env.model, count, len(cores())), itertools.cycle(recorded)
    controls = batch.bind("ctrl")

    def advance() -> int:
        batch.state[:], controls[:] = next(turns)
        batch.step(nstep=env.body.frame_skip)
        return count

    serve(advance, device="cpu", version=f"MuJoCo {mujoco.__version__}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
