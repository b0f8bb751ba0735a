"""Make an environment from Gymnasium's registry, to which other packages add their tasks."""

import contextlib
import io
import logging
import math
import warnings
from collections.abc import Iterator
from typing import Any

import gymnasium
import mujoco
import numpy as np

from ail.envs.names import CONTROL_SUITE
from ail.errors import InputError, missing_extra
from ail.settings import plugins

log = logging.getLogger(__name__)

_BARE: dict[str, Any] = {"max_episode_steps": -1, "disable_env_checker": True}
_ROBOTICS = (
    "AdroitHand",
    "AntMaze_",
    "Fetch",
    "FrankaKitchen",
    "HandManipulate",
    "HandReach",
    "PointMaze_",
)
"""How the ids of Gymnasium-Robotics begin."""


def make_registered(name: str, keywords: dict[str, Any]) -> tuple[Any, int | None]:
    """Return the environment without its time limit, and that limit if it declares one."""
    module, _, env_id = name.rpartition(":")
    if name.startswith(CONTROL_SUITE):
        _register_control_suite(name)
    elif module:
        plugins.import_module(module, "env")
    elif env_id.startswith(_ROBOTICS) and env_id not in gymnasium.registry:
        register_robotics(name)
    try:
        with _without_deprecations():
            env = gymnasium.make(env_id, **keywords | _BARE)
    except gymnasium.error.UnregisteredEnv as error:
        raise InputError(
            f"unknown environment '{name}'. {error} If a module registers it, write MODULE:ID."
        ) from None
    except Exception as error:
        reason = str(error).partition(" was raised from the environment creator")[0].rstrip(".")
        if "gymnasium.Env" in reason:
            reason = "it has the old Gym interface, or is no gymnasium.Env"
        reason = reason or f"it raises {type(error).__name__}"
        remedy = "Check it and env_kwargs" if keywords else "Mend it, or choose another --env"
        raise InputError(f"cannot make {name}: {reason}. {remedy}.") from None
    declared = gymnasium.spec(env.unwrapped.spec.id if env.unwrapped.spec else env_id)
    limit = keywords.get("max_episode_steps", declared.max_episode_steps)
    if name.startswith(CONTROL_SUITE):  # which Shimmy registers with no limit
        steps = getattr(getattr(env.unwrapped, "_env", None), "_step_limit", math.inf)
        limit = min(limit or math.inf, math.ceil(steps)) if math.isfinite(steps) else limit
    return env, limit if isinstance(limit, int) and limit > 0 else None


def register_robotics(name: str) -> None:
    """Import Gymnasium-Robotics, which `name` needs."""
    try:
        # It announces on import that its rewards have changed, which our checks measure instead.
        with contextlib.redirect_stderr(io.StringIO()):
            import gymnasium_robotics  # noqa: F401
    except ImportError:
        raise missing_extra(name, "adroit") from None


def mend_joint_types() -> None:
    """Let MuJoCo's joint types equal NumPy's integers, as they did before MuJoCo 4.2.

    Gymnasium-Robotics asserts that they do, in Fetch, its hand tasks and Kitchen.
    """
    equals = mujoco.mjtJoint.__eq__
    if not equals(mujoco.mjtJoint(0), np.int32(0)):
        mujoco.mjtJoint.__eq__ = lambda kind, other: equals(
            kind, int(other) if isinstance(other, np.integer) else other
        )


@contextlib.contextmanager
def _without_deprecations() -> Iterator[None]:
    """Old data needs old versions. MuJoCo would warn of each copy, and in a file of its own too."""
    usual = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda text: None if "deprecated" in text else log.warning(text))
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*(deprecated|out of date)")
            yield
    finally:
        mujoco.set_mju_user_warning(usual)


def _register_control_suite(name: str) -> None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of a missing screen, which only filming needs
            import dm_control.suite  # noqa: F401
            import shimmy  # noqa: F401
    except ImportError:
        raise missing_extra(name, "dm-control") from None
