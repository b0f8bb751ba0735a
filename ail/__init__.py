"""A benchmark suite for adversarial imitation learning.

The names below are the public interface. Each is imported on first use, so that `import ail`
loads neither JAX nor MuJoCo.
"""

import importlib
from typing import TYPE_CHECKING, Any

from ail.errors import InputError, StorageError

if TYPE_CHECKING:
    from ail.analysis.reference import load_reference
    from ail.analysis.tables import load_results
    from ail.csv_files.read import read_table
    from ail.csv_files.write import write_table
    from ail.data.episode import Episode
    from ail.demos.loading import load_demos
    from ail.envs.maker import make_env
    from ail.runs.directory import load_weights
    from ail.saved.policy import load_policy
    from ail.saved.reward import load_reward
    from ail.saved.trained import load_network, save_weights
    from ail.training.program import run, train
    from ail.training.reward import make_reward

__version__ = "0.2.0"
__all__ = [
    "Episode",
    "InputError",
    "StorageError",
    "load_demos",
    "load_network",
    "load_policy",
    "load_reference",
    "load_results",
    "load_reward",
    "load_weights",
    "make_env",
    "make_reward",
    "read_table",
    "run",
    "save_weights",
    "train",
    "write_table",
]

_HOMES = {
    "Episode": "ail.data.episode",
    "load_demos": "ail.demos.loading",
    "load_network": "ail.saved.trained",
    "load_policy": "ail.saved.policy",
    "load_reference": "ail.analysis.reference",
    "load_results": "ail.analysis.tables",
    "load_reward": "ail.saved.reward",
    "load_weights": "ail.runs.directory",
    "make_env": "ail.envs.maker",
    "make_reward": "ail.training.reward",
    "read_table": "ail.csv_files.read",
    "run": "ail.training.program",
    "save_weights": "ail.saved.trained",
    "train": "ail.training.program",
    "write_table": "ail.csv_files.write",
}


def __getattr__(name: str) -> Any:
    if name in ("acme", "weights"):
        return importlib.import_module(f"ail.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'ail' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
