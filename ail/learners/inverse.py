"""An inverse dynamics model, which fills in the actions that demonstrations lack.

It learns from the agent's steps, as in behaviour cloning from observation (Torabi et al., 2018).
"""

import jax
import jax.numpy as jnp

from ail.data.batch import Batch, Metrics, weighted_mean
from ail.networks.categorical import Categorical
from ail.networks.mlp import MLP, Params
from ail.networks.optimiser import Trainable
from ail.settings.fields import component, from_task, setting

_IN_USE = {"inverse_model.enabled": True}


@component
class InverseModel:
    """Predicts the action that led from one observation to the next."""

    enabled: bool = setting(False, "The learner gets inferred actions in the expert's rows.")
    width: int = setting(128, "Units in each of its two hidden layers.", least=1, requires=_IN_USE)
    learning_rate: float = setting(1e-3, "Adam's.", above=0, traced=True, requires=_IN_USE)
    nvec: tuple[int, ...] = from_task(())
    """As the learner's."""

    def init(self, key: jax.Array, example: Batch) -> Trainable:
        """Return a fresh network for batches shaped like `example`."""
        return Trainable.of(self._network(example).init(key, _inputs(example)))

    def update(self, network: Trainable, steps: Batch) -> tuple[Trainable, Metrics]:
        """Take one step down the squared error or cross-entropy on all the agent's steps."""

        def loss(params: Params) -> tuple[jax.Array, Metrics]:
            outputs = self._infer(params, steps)
            if self.nvec:
                error = -Categorical(outputs, self.nvec).log_prob(steps.action) / len(self.nvec)
            else:
                error = ((outputs - steps.action) ** 2).mean(-1)
            value = weighted_mean(error, steps.action_weight)
            return value, {"inverse_model_loss": value}

        return network.descend(loss, self.learning_rate)

    def label(self, params: Params, steps: Batch) -> jax.Array:
        """Return the actions that it infers, or the probabilities of discrete ones."""
        outputs = self._infer(params, steps)
        action = Categorical(outputs, self.nvec).probs if self.nvec else jnp.clip(outputs, -1, 1)
        return jnp.where(steps.absorbing[..., None], 0, action)

    def _infer(self, params: Params, batch: Batch) -> jax.Array:
        return jnp.asarray(self._network(batch).apply(params, _inputs(batch)))

    def _network(self, batch: Batch) -> MLP:
        return MLP(2, self.width, batch.action.shape[-1])


def _inputs(batch: Batch) -> jax.Array:
    """An action shows in the change of state, which a network would be slow to find by itself."""
    return jnp.concatenate([batch.observation, batch.next_observation - batch.observation], -1)
