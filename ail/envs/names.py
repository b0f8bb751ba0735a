"""What an environment's name can be: one of our tasks, a Gymnasium id, or a Python function's."""

import functools
import re
from collections.abc import Callable
from typing import Any

import gymnasium

from ail.errors import unknown
from ail.tasks import TASKS

CONTROL_SUITE = "dm_control/"
"""Starts the id of a DeepMind Control task, as in `dm_control/cheetah-run-v0`."""
_VERSIONED = re.compile(r"(.+)-v\d+")


def env_name(name: str) -> str:
    """Return the name that a run records: ours in lower case, and an id with its version."""
    if name.lower() in TASKS:
        return name.lower()
    if ":" in name or _VERSIONED.fullmatch(name) or is_factory(name):
        return name  # whether it exists shows when it is made
    if name.startswith(CONTROL_SUITE):
        return f"{name}-v0"
    if versions := [spec for spec in gymnasium.registry.values() if name in (spec.id, spec.name)]:
        return max(versions, key=lambda spec: spec.version or 0).id
    raise unknown("task", name, [*TASKS, "a Gymnasium id", "MODULE:ID"])


def factory_name(factory: Callable[..., Any]) -> str:
    """Return the name recorded for environments that a function makes."""
    words = []
    if isinstance(factory, functools.partial):
        given = [*(("", value) for value in factory.args), *factory.keywords.items()]
        plain = [(name, value) for name, value in given if isinstance(value, str | int | float)]
        words = [f"{name}={value!r}".removeprefix("=") for name, value in plain]
        factory = factory.func
    return f"{getattr(factory, '__name__', type(factory).__name__).strip('<>')}({', '.join(words)})"


def is_factory(name: str) -> bool:
    """Whether `name` is from `factory_name`."""
    return name.endswith(")")


def body_of(name: str) -> str:
    """Return a name without its variant: `hopper` for Hopper-v5, and `door` for door-human."""
    if name in TASKS:
        return TASKS[name].variant_of or name
    return match[1].lower() if (match := _VERSIONED.fullmatch(name)) else name
