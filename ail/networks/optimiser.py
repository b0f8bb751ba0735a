"""Weights together with their Adam state."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import optax

from ail.data.batch import Metrics
from ail.networks.mlp import Params


class Trainable(NamedTuple):
    """Weights that Adam trains. The rate is given at each step, so it can be traced or decay."""

    params: Params
    adam: optax.OptState

    @staticmethod
    def of(params: Params) -> "Trainable":
        """Start training `params`."""
        return Trainable(params, optax.adam(0.0).init(params))

    def descend(
        self, loss: Callable[[Params], tuple[jax.Array, Metrics]], rate: jax.typing.ArrayLike
    ) -> tuple["Trainable", Metrics]:
        """Take one step down `loss`, and pass on the metrics that it returns beside its value."""
        gradient, metrics = jax.grad(loss, has_aux=True)(self.params)
        updates, adam = optax.adam(rate).update(gradient, self.adam)
        return Trainable(optax.apply_updates(self.params, updates), adam), metrics
