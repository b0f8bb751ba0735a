"""How a run ended."""

import dataclasses
from pathlib import Path
from typing import Literal

Status = Literal["finished", "diverged", "failed"]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Result:
    """The content of `result.json`, and the directory that it is in.

    Returns and scores are None unless the run finished; scores also where there is no expert's
    return to measure by. A run whose process died says little but its `reason`.
    """

    directory: Path
    status: Status
    reason: str | None = None
    steps: int
    final_return: float | None = None
    final_score: float | None = None
    average_score: float | None = None
    final_success: float | None = None
    """The share of the last evaluation's episodes that reached the goal, if the task has one."""
    final_success_at_end: float | None = None
    """The share that were at the goal on their last step."""
    final_likeness: float | None = None
    """Of those episodes to the demonstrations, from 0 to 1. It needs no reward."""
    train_seconds: float | None = None
    total_seconds: float | None = None
    core_seconds: float | None = None
    """The processor's time, over all its cores and with evaluating."""
    random_return: float | None = None
    expert_return: float | None = None
    demos_sha256: str | None = None
    device: str | None = None
    kernels: str | None = None
    """`native` or `xla`. This and the next three say what was used, where a setting says `auto`."""
    instructions: str | None = None
    """The instruction set of the native kernels."""
    precision: str | None = None
    policy_lag: int | None = None
    used_task_reward: bool = False
    """Whether its reward source was given the task's own reward."""
    population: int = 1
    """How many runs trained as one program. Its times are those of them all."""
    versions: dict[str, str] = dataclasses.field(default_factory=dict)
