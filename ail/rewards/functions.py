"""Rewards as functions of the logit h, where D = sigmoid(h) is the probability of "expert".

None goes through D itself, which would round to 0 or 1 and cap the reward.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp

REWARD_FUNCTIONS: dict[str, Callable[[jax.Array], jax.Array]] = {
    "gail": jax.nn.softplus,  # −ln(1 − D)
    "airl": lambda h: h,  # ln D − ln(1 − D)
    "log_d": jax.nn.log_sigmoid,  # ln D
    "fairl": lambda h: -h * jnp.exp(jnp.minimum(h, 20)),
}
