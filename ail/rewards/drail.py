"""DRAIL (Lai et al., 2024): a discriminator that asks under which label a row denoises better."""

from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp

from ail.kernels.mlp import Hook
from ail.networks.mlp import ACTIVATIONS
from ail.rewards.discriminator import Discriminator
from ail.settings.fields import component, setting

LEVELS, LABEL_SIZE = 1000, 10
_OFFSET = 0.008  # of the cosine schedule (Nichol and Dhariwal, 2021)
_FREQUENCIES = (1, 2, 4, 8)


def draw_noise(key: jax.Array, shape: tuple[int, ...]) -> tuple[jax.Array, jax.Array]:
    """Return a level from 1 to `LEVELS` for each row, and standard normal noise."""
    level_key, noise_key = jax.random.split(key)
    level = jax.random.randint(level_key, (*shape[:-1], 1), 1, LEVELS + 1)
    return level, jax.random.normal(noise_key, shape)


class Denoiser(nn.Module):
    """Predicts the noise that was added to a row, from its level and a label."""

    depth: int
    width: int
    activation: str

    @nn.compact
    def __call__(self, x: jax.Array, hidden: Hook) -> jax.Array:
        """Return the error under the agent's label less that under the expert's."""
        level, noise = draw_noise(self.make_rng("noise"), x.shape)
        angle = jnp.pi / 2 * (level / LEVELS + _OFFSET) / (1 + _OFFSET)
        signal = jnp.cos(angle) / jnp.cos(jnp.pi / 2 * _OFFSET / (1 + _OFFSET))
        noisy = signal * x + jnp.sqrt(1 - signal**2) * noise

        # One layer on the three side by side, kept in parts so that the labels share the first two.
        phases = jnp.pi * level / LEVELS * jnp.array(_FREQUENCIES)
        waves = jnp.concatenate([jnp.sin(phases), jnp.cos(phases)], -1)
        labels = jnp.array([[0.0] * LABEL_SIZE, [1.0] * LABEL_SIZE])  # the agent's, the expert's
        y = nn.Dense(self.width, name="hidden_0")(noisy)
        y += nn.Dense(self.width, use_bias=False, name="level")(waves)
        y = y[..., None, :] + nn.Dense(self.width, use_bias=False, name="label")(labels)
        for layer in range(self.depth):
            y = nn.Dense(self.width, name=f"hidden_{layer}")(y) if layer else y
            # Both labels drop the same units, or the logit would be mostly the noise of dropout.
            y = jax.vmap(hidden, (-2, None), -2)(ACTIVATIONS[self.activation](y), layer)
        errors = ((nn.Dense(x.shape[-1], name="output")(y) - noise[..., None, :]) ** 2).mean(-1)
        return errors[..., :1] - errors[..., 1:]


@component
class DRAIL(Discriminator):
    """A discriminator whose network is a `Denoiser`, at one random level for each row."""

    loaded_draws: ClassVar[int] = 64

    depth: int = setting(2, "Hidden layers of the denoiser.", least=1)
    width: int = setting(128, "Units in each of them.", least=1)
    learning_rate: float = setting(1e-4, "Adam's.", above=0, traced=True)

    @property
    def network(self) -> nn.Module:
        """The denoiser."""
        return Denoiser(self.depth, self.width, self.activation)
