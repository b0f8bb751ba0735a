"""Our tasks and policies inside Acme's interfaces. See docs/acme.md."""

from collections.abc import Iterator, Sequence
from typing import Any

import acme
import jax
import numpy as np
from acme.utils.loggers import NoOpLogger

from ail.envs.dm import ToDm
from ail.envs.maker import EnvLike, make_env
from ail.envs.rollout import RollOut
from ail.errors import unknown
from ail.saved.policy import Player, Policy
from ail.training.evaluation import finite

__all__ = ["Actor", "make_environment"]


def make_environment(env: EnvLike, /, seed: int | None = None, **keywords: Any) -> ToDm:
    """Return what `ail.make_env` does as a `dm_env` environment. `seed` decides all its resets."""
    return ToDm(make_env(env, **keywords), [seed])


class Actor(acme.Actor, acme.VariableSource):  # type: ignore[misc]
    """Plays a policy's mode or, given a seed, samples from it. It keeps any recurrent state."""

    def __init__(self, policy: Policy, seed: int | None = None) -> None:
        self._policy, self._player = policy, Player(policy, None if seed is None else _keys(seed))

    def observe_first(self, timestep: Any) -> None:
        """Forget the last episode."""
        self._player.begin()

    def select_action(self, observation: Any) -> np.ndarray:
        """Return the action for a raw observation."""
        return self._policy.scales.actions.shaped(self._player(self._policy.flat(observation)))

    def observe(self, action: Any, next_timestep: Any) -> None:
        """Do nothing: the policy no longer learns."""

    def update(self, wait: bool = False) -> None:
        """Do nothing: there are no newer weights to fetch."""

    def get_variables(self, names: Sequence[str]) -> list[Any]:
        """Return `policy`, the network's weights, or `normaliser`. Acme's "" is the first."""
        known = {"policy": self._policy.params, "normaliser": self._policy.scales.moments}
        for name in names:
            if name and name not in known:
                raise unknown("variable", name, known)
        return [jax.device_get(known[name or "policy"]) for name in names]


def _keys(seed: int) -> Iterator[jax.Array]:
    rest = jax.random.key(seed)
    while True:
        rest, key = jax.random.split(rest)
        yield key


class _Recorder(Actor):
    """Keeps the episode in progress."""

    def __init__(self, policy: Policy, env: ToDm, seed: int | None) -> None:
        super().__init__(policy, seed)
        self._env, self.run = env, RollOut([])

    def observe_first(self, timestep: Any) -> None:
        super().observe_first(timestep)
        self.run = RollOut([timestep.observation])

    def select_action(self, observation: Any) -> np.ndarray:
        return finite(super().select_action(observation), "action")

    def observe(self, action: Any, next_timestep: Any) -> None:
        self.run.add(action, next_timestep.observation, next_timestep.reward, self._env.info)
        self.run.fell = next_timestep.discount == 0


def play(
    policy: Policy, env: Any, seeds: Sequence[int], action_seed: int | None = None
) -> Iterator[RollOut]:
    """Yield an episode from each seed, through Acme's `EnvironmentLoop`.

    The actions are the policy's mode or, given `action_seed`, samples from it.
    """
    with ToDm(env, seeds) as environment:
        actor = _Recorder(policy, environment, action_seed)
        loop = acme.EnvironmentLoop(environment, actor, logger=NoOpLogger())
        for _ in seeds:
            loop.run_episode()
            yield actor.run
