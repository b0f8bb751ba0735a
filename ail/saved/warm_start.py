"""What a run takes from finished ones: a warm start, or a reward to keep frozen."""

import dataclasses
import logging
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ail.agent.arrays import from_named, to_named, with_key_types_of
from ail.agent.step import Agent, State
from ail.config.run import Config
from ail.data.actions import codec_of
from ail.data.encoding import Encoding
from ail.errors import InputError
from ail.saved.policy import Policy
from ail.saved.trained import Trained
from ail.settings.tree import apply, walk

log = logging.getLogger(__name__)

_SHAPELESS = ("learner.activation", "learner.support", "reward.activation", "reward.inputs")
"""Settings that change what a network computes, and that its shapes need not show."""


class Inheritance(NamedTuple):
    """Weights by name, and what else comes with them."""

    weights: dict[str, np.ndarray]
    policy: Policy
    """Whose normaliser, action bounds and origin they make sense under."""
    hashes: dict[str, str]
    """Of each source's weights, under the key that names it."""
    settings: Mapping[str, Any]
    """The fields of the new run's `Config` that its sources decide."""

    def changes(self, agent: Agent, state: State) -> dict[str, Any]:
        """Return the fields of a fresh `state` that take these weights."""
        networks = agent.weights(state)
        taken = {_network(name) for name in self.weights} & networks.keys()
        networks = {network: networks[network] for network in taken}
        wanted = to_named(networks)
        given = {name: array for name, array in self.weights.items() if _network(name) in taken}
        for name in sorted(wanted.keys() | given.keys()):
            here, there = (
                side[name].shape if name in side else "absent" for side in (wanted, given)
            )
            if here != there:
                raise InputError(
                    f"{name} is {there} in the run that {' or '.join(self.hashes)} names, and "
                    f"{here} in this one. Give the networks that run's sizes."
                )
        new = from_named(networks, given)
        of_reward = {n: new.pop(n) for n in taken & agent.reward.weights(state.reward).keys()}
        state = state._replace(
            learner=agent.learner.with_weights(state.learner, new),
            scales=state.scales._replace(moments=self.policy.scales.moments),
        )
        reward = state.reward
        if agent.reward.needs_policy:
            reward = with_key_types_of(reward, agent.fresh_reward(state))
        reward = agent.reward.with_weights(reward, of_reward)
        changed = {"learner": state.learner, "reward": reward, "scales": state.scales}
        # Training gives its arrays up to be overwritten, so none may be shared.
        return jax.tree.map(jnp.array, changed)


def load_inheritance(
    config: Config, factory: Callable[..., Any] | None = None
) -> Inheritance | None:
    """Open the runs that `config` names, if any, and check that their weights suit it."""
    paths = {
        key: os.path.abspath(os.path.expanduser(path)) for key, path in config.named_runs().items()
    }
    runs = {key: Trained.load(path) for key, path in paths.items()}
    if not runs:
        return None
    first, last = (list(runs.values())[place] for place in (0, -1))
    encoding = _encoding(last.config, config)
    if _encoding(first.config, config) != encoding or not all(
        map(np.array_equal, _normaliser(first), _normaliser(last))
    ):
        raise InputError(
            "the runs in start_from and reward.frozen normalise observations differently, and a "
            "run has one normaliser. Drop one of them."
        )
    limit = config.action_limit or last.config.action_limit
    with dataclasses.replace(config.env_maker(factory), action_limit=limit)() as env:
        for run in runs.values():
            _check_spaces(run, env, config.env)

    settings: dict[str, Any] = {"observations": encoding, "action_limit": limit}
    lost = _overruled(_encoding(config, config), encoding, "observations.")
    weights: dict[str, np.ndarray] = {}
    if start := runs.get("start_from"):
        _check_meaning(start.config, config)
        weights |= start.weights
        pretrain = dataclasses.replace(config.pretrain, steps=0)
        settings |= {"start_from": paths["start_from"], "pretrain": pretrain}
    if frozen := runs.get("reward.frozen"):
        if config.pretrain.steps and not start:
            raise InputError("a frozen reward is for a fresh learner. Set pretrain.steps=0.")
        weights = {n: array for n, array in weights.items() if _network(n) != "discriminator"}
        weights |= {n: a for n, a in frozen.weights.items() if _network(n) == "discriminator"}
        reward = dataclasses.replace(frozen.discriminator(), frozen=paths["reward.frozen"])
        settings["reward"] = reward
        lost += [key for key in _overruled(config.reward, reward, "reward.") if key not in paths]
    if lost:
        log.warning("taken from %s instead: %s.", [*paths.values()][-1], ", ".join(lost))
    return Inheritance(weights, last.policy, {k: run.digest for k, run in runs.items()}, settings)


def with_sizes_taken(config: Config) -> Config:
    """Give the keys in `by_rule` that another run's weights depend on that run's values."""
    taken: dict[str, Any] = {}
    for name, path in config.named_runs().items():
        source = Trained.load(path).config
        sizes = "learner.policy_width", "learner.critic_width", "chunk"
        sections = ("observations.", *sizes, "reward.")
        wanted = sections if name == "start_from" else ("observations.", "reward.")
        taken |= {
            key: value
            for key, _, value in walk(source)
            if key in config.by_rule and key.startswith(wanted)
        }
    present = {key for key, _, _ in walk(config)}
    return apply(config, {key: value for key, value in taken.items() if key in present})


def is_inherited(key: str, config: Config) -> bool:
    """Return whether a run that `config` names decides a setting."""
    named, section = config.named_runs(), key.partition(".")[0]
    if section == "reward":
        return "reward.frozen" in named and key not in ("reward", "reward.name", "reward.frozen")
    return bool(named) and section == "observations"


def _network(name: str) -> str:
    return name.partition("/")[0]


def _normaliser(run: Trained) -> list[jax.Array]:
    return [*run.policy.scales.moments[1:], *(run.policy.scales.goal or ())]


def _encoding(source: Config, config: Config) -> Encoding:
    """Return how `source` sees observations. A frozen reward's normaliser must stand still too."""
    encoding = source.observations
    if encoding.normalisation == "online" and config.reward.frozen:
        return dataclasses.replace(encoding, normalisation="fixed")
    return encoding


def _overruled(asked: Any, given: Any, prefix: str) -> list[str]:
    """Return the settings of a section that were not at their defaults and have been replaced."""
    now = {key: value for key, _, value in walk(given, prefix)}
    return [
        key
        for key, field, value in walk(asked, prefix)
        if field.metadata.keys() & {"setting", "one_of"}
        and value not in (field.default, now.get(key))
    ]


def _check_meaning(source: Config, config: Config) -> None:
    """Refuse weights that have the right shapes, but would compute something else here."""
    for key in _SHAPELESS:
        section, name = key.split(".")
        there, here = (getattr(getattr(run, section), name, None) for run in (source, config))
        if None not in (there, here) and there != here and not is_inherited(key, config):
            raise InputError(
                f"{key} is {there} in the run that start_from names, and {here} in this one, so "
                f"its weights would mean something else. Set {key}={there}."
            )


def _check_spaces(source: Trained, env: Any, name: str) -> None:
    (moments, actions, _), wanted = source.policy.scales, codec_of(env)
    here = env.observation_space.shape, (wanted.task_size,)
    if here != (there := (moments.mean.shape, (actions.task_size,))):
        raise InputError(
            f"the run to take weights from is on {source.policy.env}, with observations and "
            f"actions of shapes {there}, but {name} has {here}. Check --env."
        )
    if actions.nvec or wanted.nvec:
        differ = actions != wanted
    else:
        space, theirs = env.action_space, np.array(jax.tree.leaves(actions))
        bounds = np.array([space.low, space.high]) - source.policy.origin.action
        apart = np.abs(bounds - theirs) > 1e-3 * np.ptp(theirs, axis=0)
        differ = bool((np.isfinite(bounds) & apart).any())
    if differ:
        raise InputError(
            f"the run to take weights from has {actions}, but {name} has {wanted}. Give it the "
            "same bounds."
        )
