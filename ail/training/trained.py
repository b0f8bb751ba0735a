"""The networks of a finished run, to be called on raw observations and actions."""

import dataclasses
import hashlib
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import traverse_util

from ail.data.history import History
from ail.errors import InputError, unknown
from ail.learners.base import OnPolicyLearner
from ail.networks.mlp import Params
from ail.rewards.discriminator import Discriminator
from ail.runs.directory import RunDirectory
from ail.settings.tree import apply
from ail.training.config import Config
from ail.training.policy import Policy, load_policy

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
        if "discriminator/output/bias" in weights:  # whose regularisers have done their work
            stored["reward"]["regularisers"] = "none"
        return Trained(apply(Config(), stored), weights, load_policy(run))

    @property
    def digest(self) -> str:
        """A SHA-256 of the weights."""
        parts = (name.encode() + own.tobytes() for name, own in sorted(self.weights.items()))
        return hashlib.sha256(b"".join(parts)).hexdigest()

    def params(self, network: str) -> Params:
        """Return one network's weights, nested as Flax takes them."""
        nested = traverse_util.unflatten_dict(self.weights, sep="/")
        if network not in nested:
            raise unknown("network", network, nested)
        return nested[network]

    def discriminator(self) -> Discriminator:
        """Return what gives the run's reward from the stored weights, and from nothing else."""
        if not isinstance(self.config.reward, Discriminator):
            raise InputError("that run has no discriminator. Give one that learnt its reward.")
        return dataclasses.replace(self.config.reward, regularisers=(), logit_shift=False)


def load_network(
    run: PathLike, name: str, weights: dict[str, np.ndarray] | None = None
) -> Callable[..., np.ndarray]:
    """Return `policy`, `critic` or a `target_` twin of a finished run, as a function.

    It takes raw observations, a row each, and a critic other than PPO's takes actions too. For a
    recurrent network the rows are one episode from its start. `weights`, as `load_weights` gives
    them, replace the stored ones.
    """
    trained = Trained.load(run)
    if weights is not None:
        trained = trained._replace(weights=dict(weights))
    params, policy, learner = trained.params(name), trained.policy, trained.config.learner
    kind = name.removeprefix("target_")
    if kind not in ("policy", "critic"):
        raise InputError(
            f"{name} is neither a policy nor a critic. For the reward, use load_reward."
        )
    network: Any = policy.network
    if kind == "critic":
        network = getattr(learner, "value" if isinstance(learner, OnPolicyLearner) else "critic")

    def call(observations: Any, *actions: Any) -> np.ndarray:
        seen: Any = policy.encoding.observe(policy.scales, jnp.asarray(policy.flat(observations)))
        if learner.remembers:
            seen = jnp.atleast_2d(seen)[None]
            times = jnp.arange(seen.shape[1])[None]
            seen = History(seen, times >= 0, times, burn_in=0)
        if kind == "policy":
            return np.asarray(policy.scales.to_task(network(params, seen).mode()))
        scaled = (policy.scales.from_task(jnp.asarray(own)) for own in actions)
        return jax.device_get(network(params, seen, *scaled))

    return call
