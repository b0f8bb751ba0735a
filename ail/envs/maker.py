"""All that it takes to make a run's environment, any number of times."""

import contextlib
import dataclasses
import pkgutil
from collections.abc import Callable
from typing import Any

import gymnasium

from ail.data.action_range import range_of
from ail.envs.adapter import Adapter
from ail.envs.copies import check_copies
from ail.envs.names import CONTROL_SUITE, env_name, factory_name, is_factory
from ail.envs.protocol import Environment
from ail.envs.registry import make_registered, mend_joint_types
from ail.envs.simulators import check_finite
from ail.errors import InputError
from ail.settings.keywords import Keywords
from ail.tasks import TASKS

EnvLike = str | Callable[..., Any]
"""A name, or a function that returns a new Gymnasium or `dm_env` environment on each call."""


def make_env(env: EnvLike, /, **keywords: Any) -> Any:
    """Return a Gymnasium environment with flat observations, in the task's own action units."""
    return EnvMaker.of(env, keywords)()


@dataclasses.dataclass(frozen=True)
class EnvMaker:
    """Call it for a new environment. The limits are the settings of the same names."""

    name: str
    keywords: Keywords = dataclasses.field(default_factory=Keywords)
    time_limit: int | None = None
    action_limit: float | None = None
    factory: Callable[..., Any] | None = dataclasses.field(default=None, hash=False)

    @staticmethod
    def of(env: EnvLike, keywords: Any = None) -> "EnvMaker":
        """Return the maker of what a user has named."""
        held = Keywords.of(keywords or {}, "env_kwargs")
        if isinstance(env, str):
            return EnvMaker(env_name(env), held)
        if not callable(env):
            raise InputError(
                f"env is of type {type(env).__name__}, and a run needs several environments. "
                "Give a name, or a function that makes a new one on each call."
            )
        return EnvMaker(factory_name(env), held, factory=env)

    @property
    def changes_a_task(self) -> bool:
        """Whether its keywords make a task another than its expert's."""
        return self.keywords.values() not in ({}, {"torso_mass": 1})

    def __call__(self) -> Any:
        """Return a new environment."""
        name, keywords = self.name, self.keywords.values()
        if task := TASKS.get(name):
            env = pkgutil.resolve_name(task.simulator)(name, **keywords)
            limit: int | None = task.time_limit
            if isinstance(env, Environment):
                env.time_limit = self.time_limit or limit
                return env
        else:
            mend_joint_types()
            made = self._call(keywords) if is_factory(name) else make_registered(name, keywords)
            env, limit = made
        if is_factory(name) or name.startswith(CONTROL_SUITE):  # whose limits cannot be lifted
            self._check_within(limit)
        return Adapter(env, name, limit, self.time_limit, self.action_limit)

    def tried(self) -> Any:
        """Return an environment that has taken a step, so that its faults show before a run."""
        env = self()
        try:
            env.reset(seed=0)
            check_finite(*env.step(range_of(env.action_space).clip(0))[:2])
        except Exception as error:
            if isinstance(error, InputError) or not self.keywords.values():
                raise  # a fault in the environment's code needs its traceback
            raise InputError(
                f"{self.name} fails at its first step: {error!r}. Check its env_kwargs, "
                f"{self.keywords.text}."
            ) from error
        if self.name not in TASKS:
            check_copies(env, self)
        return env

    def _call(self, keywords: dict[str, Any]) -> tuple[Any, int | None]:
        if self.factory is None:
            raise InputError(
                f"the environment came from the Python function {self.name}, which no file "
                "holds. From Python, give that function again as `env`."
            )
        env, limit = self.factory(**keywords), None
        if hasattr(env, "observation_spec"):
            from ail.envs.dm import FromDm

            env = FromDm(env)
        elif isinstance(env, gymnasium.Wrapper):
            with contextlib.suppress(AttributeError):
                limit = env.get_wrapper_attr("_max_episode_steps")
        return env, limit

    def _check_within(self, limit: int | None) -> None:
        if limit and self.time_limit and self.time_limit > limit:
            raise InputError(
                f"{self.name} ends its episodes at {limit} steps, before a time_limit of "
                f"{self.time_limit}. Raise its own limit."
            )
