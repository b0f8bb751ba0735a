"""The locomotion tasks as Gymnasium environments whose whole state can be saved."""

from typing import Any

import gymnasium
import mujoco
import numpy as np

from ail.envs.physics import build_model
from ail.envs.tasks import TASKS, TIME_LIMIT

_INTEGRATION = mujoco.mjtState.mjSTATE_INTEGRATION


class Locomotion(gymnasium.Env[np.ndarray, np.ndarray]):
    """One of the five tasks, on the physics that the study's datasets were recorded under."""

    own_limit = TIME_LIMIT
    keeps_key_order = True

    def __init__(self, name: str, time_limit: int | None = None, torso_mass: float = 1) -> None:
        self.name, self.task, self.time_limit = name, TASKS[name], time_limit or TIME_LIMIT
        self.model = build_model(self.task.model_file, torso_mass)
        self.positions = self.model.nq - self.task.hidden_positions
        """How many leading columns of an observation are positions."""
        self.data = mujoco.MjData(self.model)
        self.dt = self.model.opt.timestep * self.task.frame_skip
        self._elapsed = 0
        self._x = 0.0  # how far forward the body was when last measured
        self.set_state(self.model.qpos0, np.zeros(self.model.nv))
        low, high = self.model.actuator_ctrlrange.T.astype(np.float32)
        self.action_space = gymnasium.spaces.Box(low, high)
        self.observation_space = gymnasium.spaces.Box(
            -np.inf, np.inf, self.task.observe(self.data).shape, np.float64
        )
        self.observation_shapes, self.action_shape = [self.observation_space.shape], low.shape

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start an episode near the model's resting pose."""
        super().reset(seed=seed)
        mujoco.mj_resetData(self.model, self.data)
        self.set_state(*self.task.start(self.model, self.np_random))
        self._elapsed = 0
        return self.task.observe(self.data), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Apply `action` for one control step."""
        task, data, before = self.task, self.data, self._x
        if np.shape(action) != self.action_shape:
            raise ValueError(f"an action has shape {self.action_shape}, not {np.shape(action)}")
        data.ctrl[:] = action
        # No `mj_forward` follows: the recorded rewards and observations read the derived fields
        # as `mj_step` leaves them.
        mujoco.mj_step(self.model, data, task.frame_skip)
        self._x = float(task.forward_position(self.model, data))
        self._elapsed += 1
        reward = float(task.reward(np.asarray((self._x - before) / self.dt), data.ctrl))
        terminated = not task.stands(data.qpos, data.qvel)
        return task.observe(data), reward, terminated, self._elapsed >= self.time_limit, {}

    def set_state(self, qpos: np.ndarray, qvel: np.ndarray) -> None:
        """Put the body at the given positions and velocities."""
        self.data.qpos[:] = qpos
        self.data.qvel[:] = qvel
        mujoco.mj_forward(self.model, self.data)
        self._x = float(self.task.forward_position(self.model, self.data))

    def terminates_at(self, observation: np.ndarray) -> bool:
        """Whether an episode terminates at this observation."""
        state = np.concatenate([np.zeros(self.task.hidden_positions), observation])
        positions, velocities = self.model.nq, self.model.nv
        return not self.task.stands(state[:positions], state[positions : positions + velocities])

    has_fallen = terminates_at  # its name in the first release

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
