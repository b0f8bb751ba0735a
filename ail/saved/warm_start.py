"""What a run takes from finished ones: weights to start from, or a reward to keep frozen."""

import dataclasses
import logging
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from ail.agent.arrays import from_named, to_named
from ail.agent.step import Agent, State
from ail.config.run import Config
from ail.data.encoding import Encoding
from ail.data.moments import Moments
from ail.errors import InputError
from ail.rewards.discriminator import Discriminator
from ail.saved.trained import Trained
from ail.settings.tree import walk

log = logging.getLogger(__name__)

_SHAPELESS = ("learner.activation", "learner.support", "reward.activation", "reward.inputs")
"""Settings that change what a network computes, and that its shapes need not show."""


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


def inherit(
    config: Config, factory: Callable[..., Any] | None = None
) -> tuple[Config, Inheritance | None]:
    """Return the settings as the runs that they name have decided them, and those runs' weights."""
    paths = {
        key: os.path.abspath(os.path.expanduser(own)) for key, own in named_runs(config).items()
    }
    runs = {key: Trained.load(path) for key, path in paths.items()}
    if not runs:
        return config, None
    first, last = (list(runs.values())[place] for place in (0, -1))
    encoding, moments = _encoding(last.config, config), jax.device_get(last.policy.scales.moments)
    if _encoding(first.config, config) != encoding or not all(
        map(np.array_equal, first.policy.scales.moments[1:], moments[1:])
    ):
        raise InputError(
            "the runs in start_from and reward.frozen normalise observations differently, and a "
            "run has one normaliser. Drop one of them."
        )
    limit = config.action_limit or last.config.action_limit
    new = dataclasses.replace(config, observations=encoding, action_limit=limit)
    with new.env_maker(factory)() as env:
        for run in runs.values():
            _check_spaces(run, env, config.env)

    weights: dict[str, np.ndarray] = {}
    if start := runs.get("start_from"):
        _check_meaning(start.config, config)
        weights |= start.weights
        pretrain = dataclasses.replace(config.pretrain, steps=0)
        new = dataclasses.replace(new, start_from=paths["start_from"], pretrain=pretrain)
    if "reward.frozen" in runs or not isinstance(config.reward, Discriminator):
        weights = {name: own for name, own in weights.items() if "discriminator/" not in name}
    if frozen := runs.get("reward.frozen"):
        weights |= {name: own for name, own in frozen.weights.items() if "discriminator/" in name}
        reward = dataclasses.replace(frozen.discriminator(), frozen=paths["reward.frozen"])
        new = dataclasses.replace(new, reward=reward)
        if new.pretrain.steps:
            raise InputError("a frozen reward is for a fresh learner. Set pretrain.steps=0.")
    asked = dataclasses.replace(config, observations=_encoding(config, config))
    if lost := _overruled(asked, new):
        log.warning("taken from %s instead: %s.", [*paths.values()][-1], ", ".join(lost))
    hashes = {key: run.digest for key, run in runs.items()}
    return new, Inheritance(weights, moments, hashes)


def is_inherited(key: str, config: Config) -> bool:
    """Return whether a run that `config` names decides a setting."""
    named, section = named_runs(config), key.partition(".")[0]
    if section == "reward":
        return "reward.frozen" in named and key not in ("reward", "reward.name", "reward.frozen")
    return bool(named) and section == "observations"


def named_runs(config: Config) -> dict[str, str]:
    """Return the path of each run that `config` takes weights from, by the key that names it."""
    paths = config.start_from, getattr(config.reward, "frozen", None)
    return {
        key: own for key, own in zip(("start_from", "reward.frozen"), paths, strict=True) if own
    }


def _encoding(source: Config, config: Config) -> Encoding:
    """Return how `source` sees observations. A frozen reward's normaliser must stand still too."""
    encoding = source.observations
    if encoding.normalisation == "online" and "reward.frozen" in named_runs(config):
        return dataclasses.replace(encoding, normalisation="fixed")
    return encoding


def _overruled(asked: Config, given: Config) -> list[str]:
    """Return the settings that were not at their defaults and have been replaced."""
    now = {key: value for key, _, value in walk(given)}
    return [
        key
        for key, field, value in walk(asked)
        if field.metadata.keys() & {"setting", "one_of"}
        and is_inherited(key, asked)
        and value not in (field.default, now.get(key))
    ]


def _check_meaning(source: Config, config: Config) -> None:
    """Refuse weights that have the right shapes, but would compute something else here."""
    there, here = ({key: value for key, _, value in walk(own)} for own in (source, config))
    for key in _SHAPELESS:
        both = key in there and key in here and not is_inherited(key, config)
        if both and there[key] != here[key]:
            raise InputError(
                f"{key} is {there[key]} in the run that start_from names, and {here[key]} in this "
                f"one, so its weights would mean something else. Set {key}={there[key]}."
            )


def _check_spaces(source: Trained, env: Any, name: str) -> None:
    scales, space = source.policy.scales, env.action_space
    here = env.observation_space.shape, space.shape
    if here != (there := (scales.moments.mean.shape, scales.action_low.shape)):
        raise InputError(
            f"the run to take weights from is on {source.policy.env}, with observations and "
            f"actions of shapes {there}, but {name} has {here}. Check --env."
        )
    if not np.allclose([space.low, space.high], [scales.action_low, scales.action_high]):
        raise InputError(
            f"the run to take weights from has actions from {scales.action_low} to "
            f"{scales.action_high}, but {name} from {space.low} to {space.high}. Give it the "
            "same bounds."
        )
