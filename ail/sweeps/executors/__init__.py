"""Where jobs run. Each optional package is imported only by the executor that needs it."""

import importlib.util
import sys
from typing import TYPE_CHECKING

from ail.errors import InputError, missing_extra
from ail.machine import memory
from ail.sweeps.executors.base import Executor

if TYPE_CHECKING:  # it loads JAX, which `ail status` does without
    from ail.sweeps.options import Options

EXECUTORS = {"local": "Local", "slurm": "Slurm", "dask": "Dask"}
"""Each one's module here, and its class."""

_PACKAGES = {"slurm": "submitit", "dask": "distributed"}
_LARGEST_NODE = 8 * 10**12


def find_executor(name: str) -> type[Executor]:
    """Return an executor's class, or say what to install."""
    if sys.platform == "win32":
        raise InputError("a sweep needs the signals and pipes of Linux or macOS. Run it under WSL.")
    if name in _PACKAGES and importlib.util.find_spec(_PACKAGES[name]) is None:
        raise missing_extra(f"the {name} executor", name)
    return getattr(importlib.import_module(f"{__name__}.{name}"), EXECUTORS[name])


def memory_limits(name: str, options: "Options") -> list[memory.Limit]:
    """Return what the launcher knows of the memory that an executor's jobs will have."""
    if name == "slurm" and (asked := options.slurm.memory_bytes()):
        return [memory.Limit(asked, "that slurm.memory asks for, unless you raise that")]
    if name == "slurm" or (name == "dask" and options.dask.address):
        return [memory.Limit(_LARGEST_NODE, "that a cluster's node is taken to have at most")]
    return memory.limits()
