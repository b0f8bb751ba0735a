"""The rules of each locomotion task: Gym's `-v2` rewards, terminations and resets."""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal

import numpy as np


def _hopper_stands(qpos: np.ndarray, qvel: np.ndarray) -> Any:
    bounded = (abs(qpos[..., 2:]).max(-1) < 100) & (abs(qvel).max(-1) < 100)
    return bounded & (qpos[..., 1] > 0.7) & (abs(qpos[..., 2]) < 0.2)


def _cheetah_stands(qpos: np.ndarray, qvel: np.ndarray) -> Any:
    return np.ones(qpos.shape[:-1], bool)


def _walker_stands(qpos: np.ndarray, qvel: np.ndarray) -> Any:
    return (qpos[..., 1] > 0.8) & (qpos[..., 1] < 2) & (abs(qpos[..., 2]) < 1)


def _ant_stands(qpos: np.ndarray, qvel: np.ndarray) -> Any:
    return (qpos[..., 2] >= 0.2) & (qpos[..., 2] <= 1) & np.isfinite(qpos.sum(-1) + qvel.sum(-1))


def _humanoid_stands(qpos: np.ndarray, qvel: np.ndarray) -> Any:
    return (qpos[..., 2] >= 1) & (qpos[..., 2] <= 2)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Body:
    """A body and its rules. Each method takes MuJoCo's `data` of one simulator or of a batch."""

    model_file: str
    frame_skip: int
    stands: Callable[[np.ndarray, np.ndarray], Any]
    alive_bonus: float
    control_cost: float
    reset_noise: float
    speed_weight: float = 1.0
    speed_of: Literal["root", "torso", "centre of mass"] = "root"
    normal_reset_velocity: bool = False
    hidden_positions: int = 1
    """How many leading positions (x, or x and y) the observation leaves out."""
    velocity_clip: float | None = None
    observed_fields: tuple[str, ...] = ()
    """Fields of `MjData` that follow the positions and velocities in the observation."""
    contact_columns: int = 0
    """Trailing columns for contact forces, which the old simulator left at zero."""

    @property
    def fields(self) -> tuple[str, ...]:
        """Those of `MjData` that its methods read."""
        place = {"root": (), "torso": ("xpos",), "centre of mass": ("xipos",)}[self.speed_of]
        return "qpos", "qvel", "ctrl", *place, *self.observed_fields

    def start(self, model: Any, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draw positions and velocities near the model's resting pose."""
        noise = self.reset_noise
        qpos = model.qpos0 + random.uniform(-noise, noise, model.nq)
        if self.normal_reset_velocity:
            return qpos, noise * random.standard_normal(model.nv)
        return qpos, random.uniform(-noise, noise, model.nv)

    def forward_position(self, model: Any, data: Any) -> np.ndarray:
        """Return how far the body has come."""
        if self.speed_of == "root":
            return data.qpos[..., 0].copy()
        if self.speed_of == "torso":
            return data.xpos[..., 1, 0].copy()
        return (model.body_mass * data.xipos[..., 0]).sum(-1) / model.body_mass.sum()

    def reward(self, speed: np.ndarray, action: np.ndarray) -> np.ndarray:
        """Return the reward of a step."""
        effort = (action * action).sum(-1)
        return self.speed_weight * speed + self.alive_bonus - self.control_cost * effort

    def observe(self, data: Any, dtype: Any = np.float64) -> np.ndarray:
        """Return the positions, the velocities and any further fields, side by side."""
        velocity, clip, batch = data.qvel, self.velocity_clip, data.qvel.shape[:-1]
        if clip is not None:
            velocity = np.minimum(np.maximum(velocity, -clip), clip)
        parts = [data.qpos[..., self.hidden_positions :], velocity]
        parts += [getattr(data, name).reshape(*batch, -1) for name in self.observed_fields]
        if self.contact_columns:
            parts.append(np.zeros((*batch, self.contact_columns)))
        return np.concatenate(parts, -1, dtype=dtype)


BODIES = {
    "hopper": Body(
        model_file="hopper.xml",
        frame_skip=4,
        stands=_hopper_stands,
        alive_bonus=1.0,
        control_cost=0.001,
        reset_noise=0.005,
        velocity_clip=10.0,
    ),
    "halfcheetah": Body(
        model_file="half_cheetah.xml",
        frame_skip=5,
        stands=_cheetah_stands,
        alive_bonus=0.0,
        control_cost=0.1,
        reset_noise=0.1,
        normal_reset_velocity=True,
    ),
    "walker2d": Body(
        model_file="walker2d.xml",
        frame_skip=4,
        stands=_walker_stands,
        alive_bonus=1.0,
        control_cost=0.001,
        reset_noise=0.005,
        velocity_clip=10.0,
    ),
    "ant": Body(
        model_file="ant.xml",
        frame_skip=5,
        stands=_ant_stands,
        alive_bonus=1.0,
        control_cost=0.5,
        reset_noise=0.1,
        speed_of="torso",
        normal_reset_velocity=True,
        hidden_positions=2,
        contact_columns=84,
    ),
    "humanoid": Body(
        model_file="humanoid.xml",
        frame_skip=5,
        stands=_humanoid_stands,
        alive_bonus=5.0,
        control_cost=0.1,
        reset_noise=0.01,
        speed_weight=1.25,
        speed_of="centre of mass",
        hidden_positions=2,
        observed_fields=("cinert", "cvel", "qfrc_actuator"),
        contact_columns=84,
    ),
}
