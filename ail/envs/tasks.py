"""What defines each locomotion task: Gym's `-v2` rewards, terminations and resets."""

import dataclasses
from collections.abc import Callable
from typing import Literal

import numpy as np

TIME_LIMIT = 1000


def _hopper_stands(qpos: np.ndarray, qvel: np.ndarray) -> bool:
    bounded = all(abs(value) < 100 for value in qpos[2:].tolist() + qvel.tolist())
    return bounded and qpos[1] > 0.7 and abs(qpos[2]) < 0.2


def _walker_stands(qpos: np.ndarray, qvel: np.ndarray) -> bool:
    return 0.8 < qpos[1] < 2 and abs(qpos[2]) < 1


def _ant_stands(qpos: np.ndarray, qvel: np.ndarray) -> bool:
    return 0.2 <= qpos[2] <= 1 and bool(np.isfinite(qpos.sum() + qvel.sum()))


def _humanoid_stands(qpos: np.ndarray, qvel: np.ndarray) -> bool:
    return 1 <= qpos[2] <= 2


@dataclasses.dataclass(frozen=True, kw_only=True)
class Task:
    """The reward is `speed_weight * speed + alive_bonus - control_cost * sum(action**2)`."""

    model_file: str
    frame_skip: int
    stands: Callable[[np.ndarray, np.ndarray], bool]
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


TASKS = {
    "hopper": Task(
        model_file="hopper.xml",
        frame_skip=4,
        stands=_hopper_stands,
        alive_bonus=1.0,
        control_cost=0.001,
        reset_noise=0.005,
        velocity_clip=10.0,
    ),
    "halfcheetah": Task(
        model_file="half_cheetah.xml",
        frame_skip=5,
        stands=lambda qpos, qvel: True,
        alive_bonus=0.0,
        control_cost=0.1,
        reset_noise=0.1,
        normal_reset_velocity=True,
    ),
    "walker2d": Task(
        model_file="walker2d.xml",
        frame_skip=4,
        stands=_walker_stands,
        alive_bonus=1.0,
        control_cost=0.001,
        reset_noise=0.005,
        velocity_clip=10.0,
    ),
    "ant": Task(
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
    "humanoid": Task(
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
