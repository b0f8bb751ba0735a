"""What a run takes from finished ones: weights to start from, or a reward to keep frozen."""

import dataclasses
import logging
import os
from typing import Any, NamedTuple

import jax
import numpy as np

from ail.data.moments import Moments
from ail.envs.names import is_factory
from ail.errors import InputError
from ail.rewards.discriminator import Discriminator
from ail.training.agent import Agent, State
from ail.training.arrays import from_named, to_named
from ail.training.config import Config
from ail.training.trained import Trained

log = logging.getLogger(__name__)


class Inheritance(NamedTuple):
    """Weights by name, with the normaliser that they make sense under."""

    weights: dict[str, np.ndarray]
    moments: Moments
    hashes: dict[str, str]
    """Of each source's weights, under the key that names it."""

    def changes(self, agent: Agent, state: State) -> dict[str, Any]:
        """Return the fields of a fresh `state` that take these weights."""
        own = agent.weights(state)
        taken = {name.partition("/")[0] for name in self.weights} & own.keys()
        wanted = to_named({network: own[network] for network in taken})
        given = {
            name: self.weights[name] for name in self.weights if name.partition("/")[0] in taken
        }
        for name in sorted(wanted.keys() | given.keys()):
            here, there = (
                side[name].shape if name in side else "absent" for side in (wanted, given)
            )
            if here != there:
                raise InputError(
                    f"{name} is {there} in the run that {' or '.join(self.hashes)} names, and "
                    f"{here} in this one. Give the networks that run's sizes."
                )
        new = from_named({network: own[network] for network in taken}, given)
        reward = state.reward
        if "discriminator" in new:
            params = new.pop("discriminator")
            reward = reward._replace(network=reward.network._replace(params=params))
        learner = agent.learner.with_weights(state.learner, new)
        changed = learner, reward, state.scales._replace(moments=self.moments)
        # Training gives its arrays up to be overwritten, so none may be shared.
        return dict(
            zip(("learner", "reward", "scales"), jax.tree.map(np.array, changed), strict=True)
        )


def inherit(config: Config) -> tuple[Config, Inheritance | None]:
    """Return the settings as the runs that they name have decided them, and those runs' weights."""
    paths = {
        "start_from": config.start_from,
        "reward.frozen": getattr(config.reward, "frozen", None),
    }
    paths = {key: os.path.abspath(os.path.expanduser(own)) for key, own in paths.items() if own}
    runs = {key: Trained.load(path) for key, path in paths.items() if path}
    if not runs:
        return config, None
    first, last = (list(runs.values())[place] for place in (0, -1))
    moments = [jax.device_get(run.policy.scales.moments) for run in (first, last)]
    if not all(map(np.array_equal, moments[0][1:], moments[1][1:])):
        raise InputError(
            "the runs in start_from and reward.frozen normalise observations differently, and a "
            "run has one normaliser. Drop one of them."
        )
    _check_sizes(config, last)
    weights: dict[str, np.ndarray] = {}
    encoding = last.config.observations
    if start := runs.get("start_from"):
        weights |= start.weights
        pretrain = dataclasses.replace(config.pretrain, steps=0)
        config = dataclasses.replace(config, start_from=paths["start_from"], pretrain=pretrain)
    if frozen := runs.get("reward.frozen"):
        weights |= {name: own for name, own in frozen.weights.items() if "discriminator/" in name}
        reward = dataclasses.replace(frozen.discriminator(), frozen=paths["reward.frozen"])
        config = dataclasses.replace(config, reward=reward)
        if config.pretrain.steps:
            raise InputError("a frozen reward is for a fresh learner. Set pretrain.steps=0.")
        if encoding.normalisation == "online":
            encoding = dataclasses.replace(encoding, normalisation="fixed")
    elif not isinstance(config.reward, Discriminator):
        weights = {name: own for name, own in weights.items() if "discriminator/" not in name}
    if encoding != config.observations:
        log.warning("the settings under `observations` are taken from %s.", [*paths.values()][-1])
    hashes = {key: run.digest for key, run in runs.items()}
    return dataclasses.replace(config, observations=encoding), Inheritance(
        weights, moments[1], hashes
    )


def _check_sizes(config: Config, source: Trained) -> None:
    scales = source.policy.scales
    if is_factory(config.env):  # any misfit then shows in the weights' shapes
        return
    with config.env_maker()() as env:
        here = env.observation_space.shape, env.action_space.shape
    if here != (there := (scales.moments.mean.shape, scales.action_low.shape)):
        raise InputError(
            f"the run to take weights from is on {source.policy.env}, with observations and "
            f"actions of shapes {there}, but {config.env} has {here}. Check --env."
        )
