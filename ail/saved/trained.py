"""The networks of a finished run, to be called on raw observations and actions."""

import dataclasses
import hashlib
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import traverse_util

from ail import weights as by_name
from ail.config.run import Config
from ail.errors import InputError, unknown
from ail.networks.mlp import Params
from ail.rewards.discriminator import Discriminator
from ail.runs.directory import RunDirectory
from ail.saved.policy import Policy, load_policy
from ail.settings.tree import apply

PathLike = str | os.PathLike[str]


class Trained(NamedTuple):
    """A finished run: its settings, its weights by name, and its policy with the normaliser."""

    config: Config
    weights: dict[str, np.ndarray]
    policy: Policy

    @staticmethod
    def load(run: PathLike) -> "Trained":
        """Read a run directory."""
        directory = RunDirectory(run)
        weights, stored = directory.read_weights(), directory.read_config() or {}
        stored.pop("sources", None)
        if isinstance(stored.get("reward", {}).get("regularisers"), dict):
            stored["reward"]["regularisers"] = "none"  # they have done their work
        return Trained(apply(Config(), stored), weights, load_policy(run))

    @property
    def digest(self) -> str:
        """A SHA-256 of the weights."""
        parts = (name.encode() + array.tobytes() for name, array in sorted(self.weights.items()))
        return hashlib.sha256(b"".join(parts)).hexdigest()

    def params(self, network: str) -> Params:
        """Return one network's weights, nested as Flax takes them."""
        nested = traverse_util.unflatten_dict(self.weights, sep="/")
        if network not in nested:
            raise unknown("network", network, nested)
        return nested[network]

    def edited(self, changes: Mapping[str, Any]) -> "Trained":
        """Return it with other weights, in its policy too."""
        new = self._replace(weights=by_name.set(self.weights, changes))
        return new._replace(policy=dataclasses.replace(self.policy, params=new.params("policy")))

    def discriminator(self) -> Discriminator:
        """Return what gives the run's reward from the stored weights, and from nothing else."""
        if not isinstance(self.config.reward, Discriminator):
            raise InputError("that run has no discriminator. Give one that trained with one.")
        return self.config.reward.as_stored()


def load_network(
    run: PathLike, name: str, weights: Mapping[str, Any] | None = None
) -> Callable[..., np.ndarray]:
    """Return `policy`, `critic` or a `target_` twin of a finished run, as a function.

    It takes raw observations, a row each, and a critic other than PPO's takes actions too. For a
    recurrent network the rows are one episode from its start. `weights`, by name or pattern,
    replace the stored ones.
    """
    trained = Trained.load(run)
    if weights is not None:
        trained = trained.edited(weights)
    params, policy, learner = trained.params(name), trained.policy, trained.config.learner
    if nvec := policy.scales.actions.nvec:
        learner = dataclasses.replace(learner, nvec=nvec)
    kind = name.removeprefix("target_")
    if kind not in ("policy", "critic"):
        raise InputError(
            f"{name} is neither a policy nor a critic. For the reward, use load_reward."
        )
    network: Any = policy.network if kind == "policy" else learner.critic_function
    takes_actions = kind == "critic" and learner.critic_takes_actions

    def call(observations: Any, actions: Any = None) -> np.ndarray:
        flat = policy.flat(observations)
        if takes_actions == (actions is None):
            raise InputError(
                f"{name} takes observations {'and actions' if takes_actions else 'alone'}."
            )
        if takes_actions and trained.config.chunk > 1:
            raise InputError("that run's critic takes chunks of actions, which cannot be given.")
        given = [policy.flat_actions(actions, flat.shape[:-1])] if takes_actions else []
        features = policy.encoding.observe(policy.scales, jnp.asarray(policy.centred(flat)))
        seen = learner.sampler.network_inputs(features, name)
        if kind == "policy":
            if network.brief_state:
                return dataclasses.replace(policy, params=params)(observations)
            action = np.asarray(policy.scales.actions.decode(network(params, seen).mode()))
            return policy.scales.actions.shaped(action) if nvec else policy.in_task_units(action)
        scaled = (policy.scales.actions.encode(jnp.asarray(action)) for action in given)
        return jax.device_get(network(params, seen, *scaled))

    return call


def save_weights(run: PathLike, weights: Mapping[str, Any], out: PathLike) -> None:
    """Write a finished run's networks to the new folder `out`, with `weights` in place of theirs.

    Whatever takes a run's policy, weights or reward takes that folder too.
    """
    trained, directory = Trained.load(run).edited(weights), RunDirectory(out)
    if directory.path.exists() and not (
        directory.path.is_dir() and not any(directory.path.iterdir())
    ):
        raise InputError(f"{out} exists already. Choose a new folder.")
    with directory.lock():
        directory.write_weights(trained.weights)
        trained.policy.save(directory.policy_path)
        stored = RunDirectory(run).read_config() or {}
        # The extra source keeps a run with the same settings from taking the folder for its own.
        directory.write_config(stored | {"sources": {"save_weights": trained.digest}})
