"""The policies: tanh of a normal distribution, a categorical one, or one action with noise."""

import dataclasses
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import log_ndtr
from jax.scipy.stats import norm

from ail.networks.categorical import Categorical
from ail.networks.mlp import MLP, Params
from ail.settings.fields import component

MIN_SCALE = 1e-3
EDGE = 0.999  # beyond it, a given action is known only to lie in the tail


class TanhNormal(NamedTuple):
    """A distribution over actions in [-1, 1], with independent dimensions on the last axis."""

    loc: jax.Array
    scale: jax.Array

    def mode(self) -> jax.Array:
        """Return tanh of the normal's mode."""
        return jnp.tanh(self.loc)

    def sample(self, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Return a reparameterised action and its log-probability.

        Both come from the value before tanh, so nothing is inverted and both stay finite where
        the action rounds to ±1.
        """
        noise = jax.random.normal(key, self.loc.shape)
        raw = self.loc + self.scale * noise
        log_normal = -(noise**2) / 2 - jnp.log(self.scale) - jnp.log(2 * jnp.pi) / 2
        log_slope = 2 * (jnp.log(2) - raw - jax.nn.softplus(-2 * raw))
        return jnp.tanh(raw), (log_normal - log_slope).sum(-1)

    def expectation(self, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Return what stands for the policy's actions in a mean over them: one sample."""
        return self.sample(key)

    def log_prob(self, action: jax.Array) -> jax.Array:
        """Return the log-probability of a given action, which is finite at and past ±1.

        Tanh cannot be inverted there, so beyond ±`EDGE` this is the tail's mean density.
        """
        inside = jnp.clip(action, -EDGE, EDGE)
        raw = jnp.arctanh(inside)
        density = norm.logpdf(raw, self.loc, self.scale) - jnp.log1p(-(inside**2))
        tail = log_ndtr(jnp.sign(action) * (self.loc - raw) / self.scale) - jnp.log(1 - EDGE)
        return jnp.where(jnp.abs(action) < EDGE, density, tail).sum(-1)

    def draw(self, key: jax.Array) -> jax.Array:
        """Return an action to explore with."""
        return self.sample(key)[0]


class Noisy(NamedTuple):
    """One action in [-1, 1], and the spread of the normal noise that explores around it."""

    action: jax.Array
    noise: float

    def mode(self) -> jax.Array:
        """Return the action without noise."""
        return self.action

    def draw(self, key: jax.Array) -> jax.Array:
        """Return an action to explore with."""
        return jnp.clip(self.action + self.noise * jax.random.normal(key, self.action.shape), -1, 1)


class PolicyNetwork:
    """Every policy acts through `select_action`, in training and ever after."""

    brief_state: ClassVar[bool] = False
    """Whether its state matters for only a few steps, so that a saved policy may keep it itself."""

    def init(self, key: jax.Array, observation: jax.Array) -> Params:
        """Return fresh weights, as nested dictionaries of arrays."""
        raise NotImplementedError

    def __call__(self, params: Params, observation: Any) -> TanhNormal | Noisy | Categorical:
        """Return a distribution over the networks' actions, with a `mode` and a `draw`."""
        raise NotImplementedError

    def initial_state(self, observation: jax.Array) -> Any:
        """Return the arrays that an episode starts with, for a batch of observations like this."""
        return ()

    def select_action(
        self, params: Params, state: Any, observation: jax.Array, key: jax.Array | None
    ) -> tuple[jax.Array, Any]:
        """Return an action for each observation, and the next state. With no key, the likeliest."""
        distribution = self(params, observation)
        return distribution.mode() if key is None else distribution.draw(key), state


@dataclasses.dataclass(frozen=True)
class GaussianPolicy(PolicyNetwork):
    """An MLP whose outputs are a `TanhNormal`'s locations, then its scales before softplus."""

    action_size: int
    depth: int
    width: int
    activation: str

    @property
    def _mlp(self) -> MLP:
        return MLP(self.depth, self.width, 2 * self.action_size, self.activation, output_scale=0.1)

    def init(self, key: jax.Array, observation: jax.Array) -> Params:
        """Return fresh weights."""
        return self._mlp.init(key, observation)["params"]

    def __call__(self, params: Params, observation: jax.Array) -> TanhNormal:
        """Return the distribution over actions at an encoded observation."""
        loc, rho = jnp.split(jnp.asarray(self._mlp.apply({"params": params}, observation)), 2, -1)
        return TanhNormal(loc, jax.nn.softplus(rho) + MIN_SCALE)


@dataclasses.dataclass(frozen=True)
class CategoricalPolicy(PolicyNetwork):
    """An MLP whose outputs are a `Categorical`'s logits."""

    nvec: tuple[int, ...]
    depth: int
    width: int
    activation: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "nvec", tuple(self.nvec))  # a stored policy gives a list

    @property
    def _mlp(self) -> MLP:
        return MLP(self.depth, self.width, sum(self.nvec), self.activation, output_scale=0.1)

    def init(self, key: jax.Array, observation: jax.Array) -> Params:
        """Return fresh weights."""
        return self._mlp.init(key, observation)["params"]

    def __call__(self, params: Params, observation: jax.Array) -> Categorical:
        """Return the distribution over actions at an encoded observation."""
        return Categorical(jnp.asarray(self._mlp.apply({"params": params}, observation)), self.nvec)


@dataclasses.dataclass(frozen=True)
class DeterministicPolicy(PolicyNetwork):
    """Tanh of an MLP."""

    action_size: int
    depth: int
    width: int
    activation: str
    noise: float

    @property
    def _mlp(self) -> MLP:
        return MLP(self.depth, self.width, self.action_size, self.activation, output_scale=0.1)

    def init(self, key: jax.Array, observation: jax.Array) -> Params:
        """Return fresh weights."""
        return self._mlp.init(key, observation)["params"]

    def __call__(self, params: Params, observation: jax.Array) -> Noisy:
        """Return the action at an encoded observation."""
        raw = jnp.asarray(self._mlp.apply({"params": params}, observation))
        return Noisy(jnp.tanh(raw), self.noise)


@dataclasses.dataclass(frozen=True)
class NearestPolicy(PolicyNetwork):
    """Its weights are a table of `observations`, their `actions`, and which rows are `used`."""

    def __call__(self, params: Params, observation: jax.Array) -> Noisy:
        """Return the action of the nearest row."""
        known = params["observations"]
        distance = (known**2).sum(1) - 2 * observation @ known.T  # squared, less a constant
        nearest = jnp.where(params["used"] > 0, distance, jnp.inf).argmin(-1)
        return Noisy(jnp.asarray(params["actions"])[nearest], 0)


@component
class CustomPolicy(PolicyNetwork):
    """A policy network that a learner brings. A stored policy names its class and its settings."""
