"""A plug-in as a user of the second release wrote it. Stored runs hold its hash: never edit it."""

import jax.numpy as jnp

from ail.extend import SAC, Regulariser, component, setting


@component
class SmallLogits(Regulariser):
    weight: float = setting(0.01, "In the loss.", least=0, traced=True)

    def penalty(self, fit, key):
        size = fit.mean(lambda logit, label: jnp.abs(logit))
        return self.weight * size, {"logit_size": size}


@component
class ScaledSAC(SAC):
    scale: float = setting(2.0, "Multiplies each reward.", traced=True)

    def update(self, state, batch, key, clock):
        return super().update(state, batch._replace(reward=self.scale * batch.reward), key, clock)
