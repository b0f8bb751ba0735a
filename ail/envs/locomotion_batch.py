"""Many copies of a locomotion task, stepped by one call to MuJoCo on its own threads."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch

from ail.envs.locomotion import Locomotion
from ail.envs.simulators import Outcome

_NO_STAGE = mujoco.mjtStage.mjSTAGE_NONE.value


class LocomotionBatch:
    """Each copy moves as `env` would, bit for bit, on any number of threads."""

    def __init__(self, env: Locomotion, count: int, threads: int) -> None:
        self._env, self._body, self._model = env, env.body, env.model
        self._batch = Batch(env.model, count, threads)
        self._fields = {name: self._batch.bind(name) for name in env.body.fields}
        self._all = SimpleNamespace(**self._fields)
        self._generators = [np.random.default_rng(0) for _ in range(count)]
        self._x, self._elapsed = np.zeros(count), np.zeros(count, int)

    def reset(self, which: np.ndarray, seeds: Sequence[int] | None = None) -> np.ndarray:
        """Start episodes, and return their first observations."""
        self._batch.reset(which, stage=_NO_STAGE)
        for place, number in enumerate(which):
            if seeds is not None:
                self._generators[number] = np.random.default_rng(seeds[place])
            start = self._body.start(self._model, self._generators[number])
            self._all.qpos[number], self._all.qvel[number] = start
        self._batch.forward(which)
        data = self._of(which)
        self._x[which], self._elapsed[which] = self._body.forward_position(self._model, data), 0
        return self._body.observe(data, np.float32)

    def step(self, which: np.ndarray, actions: np.ndarray) -> Outcome:
        """Apply an action to each."""
        body, everyone = self._body, len(which) == len(self._x)
        rows = slice(None) if everyone else which
        self._all.ctrl[rows] = actions
        self._batch.step(None if everyone else which, body.frame_skip)
        data = self._all if everyone else self._of(which)
        x = body.forward_position(self._model, data)
        reward = body.reward((x - self._x[rows]) / self._env.dt, data.ctrl)
        self._x[rows] = x
        self._elapsed[rows] += 1
        terminated = ~np.asarray(body.stands(data.qpos, data.qvel))
        truncated = self._elapsed[rows] >= self._env.time_limit
        return Outcome(body.observe(data, np.float32), reward, terminated, truncated)

    def snapshot(self, number: int) -> dict[str, Any]:
        """Return one copy's state, as `Locomotion` does."""
        return {
            "physics": self._batch.state[number].tolist(),
            "x": float(self._x[number]),
            "elapsed": int(self._elapsed[number]),
            "generator": self._generators[number].bit_generator.state,
        }

    def restore(self, number: int, snapshot: dict[str, Any]) -> bool:
        """Return one copy to a `snapshot`, which always succeeds."""
        self._batch.state[number] = snapshot["physics"]
        self._x[number], self._elapsed[number] = snapshot["x"], snapshot["elapsed"]
        self._generators[number].bit_generator.state = snapshot["generator"]
        return True

    def close(self) -> None:
        """Do nothing: MuJoCo's threads end with the batch."""

    def _of(self, which: np.ndarray) -> SimpleNamespace:
        return SimpleNamespace(**{name: field[which] for name, field in self._fields.items()})
