"""Weights together with their optimiser's state."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import optax

from ail.data.batch import Metrics
from ail.kernels.adam import adam_step
from ail.networks.mlp import Params

Optimiser = Callable[[Any], optax.GradientTransformation]
"""Makes an optimiser from a learning rate."""


def clipped_adam(norm: float | None) -> Optimiser:
    """Return Adam on a gradient scaled down to a global `norm`, if one is given."""
    if norm is None:
        return optax.adam
    return lambda rate: optax.chain(optax.clip_by_global_norm(norm), optax.adam(rate))


class Trainable(NamedTuple):
    """Weights in training. The rate is given at each step, so it can be traced or decay."""

    params: Params
    adam: optax.OptState

    @staticmethod
    def of(params: Params, optimiser: Optimiser = optax.adam) -> "Trainable":
        """Start training `params`. Every step must be given the same `optimiser`."""
        return Trainable(params, optimiser(0.0).init(params))

    def descend(
        self,
        loss: Callable[[Params], tuple[jax.Array, Metrics]],
        rate: jax.typing.ArrayLike,
        optimiser: Optimiser = optax.adam,
    ) -> tuple["Trainable", Metrics]:
        """Take one step down `loss`, and pass on the metrics that it returns beside its value."""
        gradient, metrics = jax.grad(loss, has_aux=True)(self.params)
        if optimiser is optax.adam:
            return Trainable(*adam_step(self.params, gradient, self.adam, rate)), metrics
        updates, adam = optimiser(rate).update(gradient, self.adam, self.params)
        return Trainable(optax.apply_updates(self.params, updates), adam), metrics
