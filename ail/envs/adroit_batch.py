"""Many copies of an Adroit hand, stepped by one call to MuJoCo on its own threads."""

import dataclasses
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, cast

import mujoco
import numpy as np
from mujoco.batch import Batch

from ail.envs.adapter import Adapter, EpisodeLog
from ail.envs.names import body_of
from ail.envs.simulators import Outcome, outcome_of

_READ = ("qpos", "qvel", "xpos", "xquat", "site_xpos", "sensordata")
_PLACED = ("body_pos", "body_quat")  # by a reset, in the model
_STATE = mujoco.mjtState.mjSTATE_INTEGRATION


@dataclasses.dataclass
class _Copy:
    """`rules` is Gymnasium-Robotics' own environment, with the batch for its physics."""

    log: EpisodeLog = dataclasses.field(default_factory=EpisodeLog)
    rules: Any = None


class AdroitBatch:
    """Each copy moves as `env` would, bit for bit, on any number of threads."""

    def __init__(self, env: Adapter, count: int, threads: int) -> None:
        self._env, self._copies = env, [_Copy() for _ in range(count)]
        self._hand = cast(Any, env.unwrapped)
        if body_of(env.name) != "hammer":  # the others observe no sensor
            self._hand.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_SENSOR
        self._batch = Batch(self._hand.model, count, threads)
        self._control = self._batch.bind("ctrl")
        self._fields = {name: self._batch.bind(name) for name in _READ}

    def reset(self, which: np.ndarray, seeds: Sequence[int] | None = None) -> np.ndarray:
        """Start episodes, and return their first observations."""
        pairs = zip(which, [None] * len(which) if seeds is None else seeds, strict=True)
        return np.array([self._reset(number, seed) for number, seed in pairs])

    def step(self, which: np.ndarray, actions: np.ndarray) -> Outcome:
        """Apply an action to each."""
        hand, actions = self._hand, np.asarray(actions, np.float32)
        self._control[which] = hand.act_mean + actions.clip(-1, 1) * hand.act_rng
        self._batch.step(which, hand.frame_skip)
        steps = []
        for number, action in zip(which, actions, strict=True):
            log, rules = self._copies[number].log, self._copies[number].rules
            log.actions.append(action.tolist())
            log.latest, reward, _, _, info = rules.step(action)
            ends = self._env.terminates_at(log.latest), len(log.actions) == self._env.time_limit
            steps.append((log.latest, reward, *ends, info))
        return outcome_of(steps)

    def snapshot(self, number: int) -> dict[str, Any]:
        """Return one copy's state, as `Adapter` does."""
        return self._copies[number].log.snapshot()

    def restore(self, number: int, snapshot: dict[str, Any]) -> bool:
        """Play a copy's episode again, and return whether that led to the same observation."""
        self._reset(number, snapshot["seed"])
        return self._copies[number].log.replay(
            snapshot, lambda action: self.step(np.array([number]), np.array([action])).ended[0]
        )

    def close(self) -> None:
        """Free the environment. MuJoCo's threads end with the batch."""
        self._env.close()

    def _reset(self, number: int, seed: int | None) -> np.ndarray:
        hand, copy = self._hand, self._copies[number]
        copy.log.latest, _ = hand.reset(seed=copy.log.begin(seed))
        mujoco.mj_getState(hand.model, hand.data, self._batch.state[number], _STATE)
        for name in _PLACED:
            self._batch.expand(name)[number] = getattr(hand.model, name)
        data = SimpleNamespace(**{name: field[number] for name, field in self._fields.items()})
        copy.rules = object.__new__(type(hand))
        vars(copy.rules).update(vars(hand), data=data, do_simulation=lambda *_: None)
        return copy.log.latest
