"""Where jobs run. Each optional package is imported only by the executor that needs it."""

import importlib.util

from ail.errors import InputError
from ail.sweeps.executors.base import Executor

EXECUTORS = {"local": "Local", "slurm": "Slurm", "dask": "Dask"}
"""Each one's module here, and its class."""

_PACKAGES = {"slurm": "submitit", "dask": "distributed"}


def find_executor(name: str) -> type[Executor]:
    """Return an executor's class, or say what to install."""
    if name in _PACKAGES and importlib.util.find_spec(_PACKAGES[name]) is None:
        raise InputError(
            f"the {name} executor needs {_PACKAGES[name]}. In ail's folder, run "
            f"`pip install '.[{name}]'`."
        )
    return getattr(importlib.import_module(f"{__name__}.{name}"), EXECUTORS[name])
