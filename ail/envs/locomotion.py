"""The locomotion tasks as Gymnasium environments whose whole state can be saved."""

from typing import Any

import gymnasium
import mujoco
import numpy as np

from ail.envs.bodies import BODIES
from ail.envs.physics import build_model
from ail.errors import InputError
from ail.tasks import TASKS

_INTEGRATION = mujoco.mjtState.mjSTATE_INTEGRATION


def make(name: str, /, torso_mass: Any = 1, **others: Any) -> "Locomotion":
    """Return a task, whose torso may be heavier or lighter by a factor."""
    if others or not (isinstance(torso_mass, int | float) and 0.01 <= torso_mass <= 100):
        raise InputError(
            f"of env_kwargs, {name} takes only torso_mass, a factor from 0.01 to 100. "
            f"Change {', '.join(others) or torso_mass}."
        )
    return Locomotion(name, torso_mass=torso_mass)


class Locomotion(gymnasium.Env[np.ndarray, np.ndarray]):
    """One of the five tasks, on the physics that the study's datasets were recorded under."""

    keeps_key_order = True

    def __init__(self, name: str, time_limit: int | None = None, torso_mass: float = 1) -> None:
        self.name, self.body, self.own_limit = name, BODIES[name], TASKS[name].time_limit
        self.time_limit = time_limit or self.own_limit
        self.model = build_model(self.body.model_file, torso_mass)
        self.positions = self.model.nq - self.body.hidden_positions
        """How many leading columns of an observation are positions."""
        self.data = mujoco.MjData(self.model)
        self.dt = self.model.opt.timestep * self.body.frame_skip
        self._elapsed = 0
        self._x = 0.0  # how far forward the body was when last measured
        self.set_state(self.model.qpos0, np.zeros(self.model.nv))
        low, high = self.model.actuator_ctrlrange.T.astype(np.float32)
        self.action_space = gymnasium.spaces.Box(low, high)
        self.observation_space = gymnasium.spaces.Box(
            -np.inf, np.inf, self.body.observe(self.data).shape, np.float64
        )
        self.action_shape = low.shape
        self.observation_parts = {"": self.observation_space}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start an episode near the model's resting pose."""
        super().reset(seed=seed)
        mujoco.mj_resetData(self.model, self.data)
        self.set_state(*self.body.start(self.model, self.np_random))
        self._elapsed = 0
        return self.body.observe(self.data), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Apply `action` for one control step."""
        body, data, before = self.body, self.data, self._x
        if np.shape(action) != self.action_shape:
            raise ValueError(f"an action has shape {self.action_shape}, not {np.shape(action)}")
        data.ctrl[:] = action
        # No `mj_forward` follows: the recorded rewards and observations read the derived fields
        # as `mj_step` leaves them.
        mujoco.mj_step(self.model, data, body.frame_skip)
        self._x = float(body.forward_position(self.model, data))
        self._elapsed += 1
        reward = float(body.reward(np.asarray((self._x - before) / self.dt), data.ctrl))
        terminated = not body.stands(data.qpos, data.qvel)
        return body.observe(data), reward, terminated, self._elapsed >= self.time_limit, {}

    def set_state(self, qpos: np.ndarray, qvel: np.ndarray) -> None:
        """Put the body at the given positions and velocities."""
        self.data.qpos[:] = qpos
        self.data.qvel[:] = qvel
        mujoco.mj_forward(self.model, self.data)
        self._x = float(self.body.forward_position(self.model, self.data))

    def terminates_at(self, observation: np.ndarray) -> bool:
        """Whether an episode terminates at this observation."""
        state = np.concatenate([np.zeros(self.body.hidden_positions), observation])
        positions, velocities = self.model.nq, self.model.nv
        return not self.body.stands(state[:positions], state[positions : positions + velocities])

    def snapshot(self) -> dict[str, Any]:
        """Return, as JSON values, all that the coming steps and resets depend on."""
        physics = np.empty(mujoco.mj_stateSize(self.model, _INTEGRATION))
        mujoco.mj_getState(self.model, self.data, physics, _INTEGRATION)
        return {
            "physics": physics.tolist(),
            "x": self._x,
            "elapsed": self._elapsed,
            "generator": self.np_random.bit_generator.state,
        }

    def restore(self, snapshot: dict[str, Any]) -> bool:
        """Return to a `snapshot`, which always succeeds."""
        mujoco.mj_setState(self.model, self.data, np.array(snapshot["physics"]), _INTEGRATION)
        self._x, self._elapsed = snapshot["x"], snapshot["elapsed"]
        self.np_random.bit_generator.state = snapshot["generator"]
        return True
