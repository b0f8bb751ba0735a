"""The discriminator's regularisers. A new one is a class here and a line in `REGULARISERS`."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from ail.networks.mlp import Params
from ail.settings.fields import component, setting


class Regulariser:
    """A component that constrains the weights, adds to the loss, or both. By default, neither."""

    def init(self, params: Params) -> Any:
        """Return the state for fresh weights."""
        return ()

    def track(self, state: Any, params: Params) -> Any:
        """Return the state after the weights have moved to `params`."""
        return state

    def constrain(self, state: Any, params: Params) -> Params:
        """Return the weights that the network is to be applied with."""
        return params

    def penalty(
        self,
        logit: Callable[[jax.Array], jax.Array],
        expert: jax.Array,
        policy: jax.Array,
        key: jax.Array,
    ) -> jax.Array:
        """Return a term to add to the loss for each pair of an expert's and a policy's input."""
        return jnp.zeros(len(policy))


@component
class SpectralNorm(Regulariser):
    """Divide each layer's matrix W by max(1, σ(W)) (Miyato et al., 2018).

    The state is each matrix's leading right singular vector. It starts exact, and one power
    iteration an update keeps up with it at a discriminator's learning rates.
    """

    def init(self, params: Params) -> dict[str, jax.Array]:
        """Return each layer's leading singular vector."""
        return {
            name: jnp.linalg.svd(layer["kernel"], full_matrices=False)[2][0]
            for name, layer in params.items()
        }

    def track(self, state: dict[str, jax.Array], params: Params) -> dict[str, jax.Array]:
        """Run one power iteration."""
        moved = {
            name: layer["kernel"] @ state[name] @ layer["kernel"] for name, layer in params.items()
        }
        return {name: vector / jnp.linalg.norm(vector) for name, vector in moved.items()}

    def constrain(self, state: dict[str, jax.Array], params: Params) -> Params:
        """Scale down each matrix that stretches some input."""

        def limited(kernel: jax.Array, vector: jax.Array) -> jax.Array:
            return kernel / jnp.maximum(1, jnp.linalg.norm(kernel @ vector))

        return {
            name: {**layer, "kernel": limited(layer["kernel"], state[name])}
            for name, layer in params.items()
        }


@component
class GradientPenalty(Regulariser):
    """Pull the logit's slope towards a target between the two sides (Gulrajani et al., 2017)."""

    target: float = setting(0.0, "The slope aimed for.", least=0, traced=True, study="C46")
    weight: float = setting(1.0, "In the loss.", least=0, traced=True, study="C47")

    def penalty(
        self,
        logit: Callable[[jax.Array], jax.Array],
        expert: jax.Array,
        policy: jax.Array,
        key: jax.Array,
    ) -> jax.Array:
        """Return weight × (‖∇h‖ − target)² at a uniform blend of each pair."""
        share = jax.random.uniform(key, (len(policy), 1))
        slope = jax.grad(lambda x: logit(x).sum())(share * expert + (1 - share) * policy)
        # The constant keeps the norm's own gradient finite where the slope is zero.
        return self.weight * (jnp.sqrt((slope**2).sum(-1) + 1e-8) - self.target) ** 2


REGULARISERS: dict[str, type] = {
    "spectral_norm": SpectralNorm,
    "gradient_penalty": GradientPenalty,
}
