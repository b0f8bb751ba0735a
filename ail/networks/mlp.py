"""The multi-layer perceptron that every network here is made of."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax

from ail.kernels.mlp import Hook, native_mlps

Params = Any

ACTIVATIONS: dict[str, Callable[[jax.Array], jax.Array]] = {
    "relu": jax.nn.relu,
    "tanh": jax.nn.tanh,
    "elu": jax.nn.elu,
    "leaky_relu": jax.nn.leaky_relu,
    "sigmoid": jax.nn.sigmoid,
    "swish": jax.nn.swish,
}


class MLP(nn.Module):
    """`depth` hidden layers of `width` units, then a linear layer of `outputs` units."""

    depth: int
    width: int
    outputs: int
    activation: str = "relu"
    layer_norm: bool = False
    output_scale: float = 1.0

    @nn.compact
    def __call__(self, x: jax.Array, hidden: Hook | None = None) -> jax.Array:
        """Map [..., inputs] to [..., outputs], with `hidden` applied after each activation."""
        # Flax has to see each layer in order to make its weights or to capture its output.
        if not (self.is_initializing() or self.is_mutable_collection("intermediates")):
            shape = self.depth, self.width, self.outputs, self.activation, self.layer_norm
            if found := native_mlps([self.variables.get("params", {})], x, hidden, *shape):
                return found[0]
        for layer in range(self.depth):
            x = nn.Dense(self.width, name=f"hidden_{layer}")(x)
            if self.layer_norm:
                x = nn.LayerNorm(name=f"norm_{layer}")(x)
            x = ACTIVATIONS[self.activation](x)
            if hidden is not None:
                x = hidden(x, layer)
        init = nn.initializers.variance_scaling(self.output_scale**2, "fan_in", "truncated_normal")
        return nn.Dense(self.outputs, kernel_init=init, name="output")(x)
