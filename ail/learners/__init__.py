"""Reinforcement learners. A new one is a file here and a line in `ail.config.tables`."""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    # The table is fetched on first use, since its baselines are built on this package.
    if name != "LEARNERS":
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return importlib.import_module("ail.config.tables").LEARNERS
