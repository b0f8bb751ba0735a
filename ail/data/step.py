"""What the environments hand to the agent."""

from typing import NamedTuple

import numpy as np


class Step(NamedTuple):
    """One transition from each environment, in the task's own units."""

    observation: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    next_observation: np.ndarray
    """The true successor, also where the episode ended."""
    fell: np.ndarray
    """The episode has terminated."""
    ended: np.ndarray
    """The episode is over: terminated, or truncated by the time limit."""
    taken: np.ndarray
    """False where an environment sat out, as some do on a run's last iteration."""
