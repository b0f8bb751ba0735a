"""Rewards as functions of the logit h, where D = sigmoid(h) is the probability of "expert".

None goes through D itself, which would round to 0 or 1 and cap the reward.
"""

import jax
import jax.numpy as jnp

from ail.data.batch import Metrics
from ail.settings.fields import component


@component
class RewardFunction:
    """A component that turns each logit into a reward."""

    def __call__(self, logit: jax.Array) -> jax.Array:
        """Return a reward for each logit."""
        raise NotImplementedError

    def metrics(self, logit: jax.Array) -> Metrics:
        """Return a value for each logit under each name. Those of policy rows are logged."""
        return {}


@component
class GAIL(RewardFunction):
    """Positive, so it also rewards staying alive."""

    def __call__(self, logit: jax.Array) -> jax.Array:
        """Return −ln(1 − D)."""
        return jax.nn.softplus(logit)


@component
class AIRL(RewardFunction):
    """Of either sign."""

    def __call__(self, logit: jax.Array) -> jax.Array:
        """Return ln D − ln(1 − D)."""
        return logit


@component
class LogD(RewardFunction):
    """Negative, so it also rewards ending an episode."""

    def __call__(self, logit: jax.Array) -> jax.Array:
        """Return ln D."""
        return jax.nn.log_sigmoid(logit)


@component
class FAIRL(RewardFunction):
    """For the forward KL divergence (Ghasemipour et al., 2019)."""

    def __call__(self, logit: jax.Array) -> jax.Array:
        """Return −h exp(h), with the exponent capped at 20."""
        return -logit * jnp.exp(jnp.minimum(logit, 20))


@component
class AMP(RewardFunction):
    """For the least-squares objective (Peng et al., 2021). It is never negative."""

    def __call__(self, logit: jax.Array) -> jax.Array:
        """Return max(0, 1 − ¼ (1 − h)²)."""
        return jnp.maximum(0, 1 - (1 - logit) ** 2 / 4)


REWARD_FUNCTIONS: dict[str, type] = {
    "gail": GAIL,
    "airl": AIRL,
    "log_d": LogD,
    "fairl": FAIRL,
    "amp": AMP,
}
