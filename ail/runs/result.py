"""How a run ended."""

import dataclasses
from pathlib import Path
from typing import Literal


@dataclasses.dataclass(frozen=True, kw_only=True)
class Result:
    """The content of `result.json`, and the directory that it is in.

    Returns and scores are None unless the run finished; scores also where there is no expert's
    return to measure by.
    """

    directory: Path
    status: Literal["finished", "diverged", "failed"]
    reason: str | None = None
    steps: int
    final_return: float | None = None
    final_score: float | None = None
    average_score: float | None = None
    train_seconds: float
    random_return: float | None
    expert_return: float | None
    demos_sha256: str | None
    device: str
    versions: dict[str, str]
