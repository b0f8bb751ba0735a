"""The discriminator's regularisers. A new one is a class here and a line in `REGULARISERS`."""

from typing import Any, Literal

import jax
import jax.numpy as jnp
import optax
from flax import traverse_util

from ail.data.batch import Metrics, join, weighted_mean
from ail.networks.mlp import Params
from ail.rewards.examples import Examples, Fit, cross_entropy
from ail.settings.fields import component, setting


@component
class Regulariser:
    """A component that changes how a discriminator trains. Each method by default does nothing."""

    def inputs(
        self, expert: Examples, policy: Examples, key: jax.Array
    ) -> tuple[Examples, Examples]:
        """Return the rows to train on."""
        return expert, policy

    def hidden(self, x: jax.Array, key: jax.Array) -> jax.Array:
        """Return what a hidden layer passes on, in training."""
        return x

    def objective(self, loss: jax.Array, fit: Fit) -> jax.Array:
        """Return what stands in place of `loss`, the mean of `fit.objective`.

        One that uses neither is refused where it would discard another regulariser's work, or an
        objective other than the cross-entropy.
        """
        return loss

    def penalty(self, fit: Fit, key: jax.Array) -> tuple[jax.Array, Metrics]:
        """Return a term to add to the loss, and values to log."""
        return jnp.zeros(()), {}

    def optimiser(
        self, inner: optax.GradientTransformation, rate: jax.Array
    ) -> optax.GradientTransformation:
        """Return the optimiser to use in place of `inner`."""
        return inner

    def init(self, params: Params) -> Any:
        """Return the state for fresh weights."""
        return ()

    def track(self, state: Any, params: Params) -> Any:
        """Return the state after the weights have moved to `params`."""
        return state

    def constrain(self, state: Any, params: Params) -> Params:
        """Return the weights that the network is applied with, in training and for rewards."""
        return params


@component
class SpectralNorm(Regulariser):
    """Divide each layer's matrix W by max(1, σ(W)) (Miyato et al., 2018).

    The state is each matrix's leading right singular vector. It starts exact, and one power
    iteration an update keeps up with it at a discriminator's learning rates.
    """

    def init(self, params: Params) -> dict[str, jax.Array]:
        """Return each layer's leading singular vector."""
        return {
            name: jnp.linalg.svd(matrix, full_matrices=False)[2][0]
            for name, matrix in _matrices(params).items()
        }

    def track(self, state: dict[str, jax.Array], params: Params) -> dict[str, jax.Array]:
        """Run one power iteration."""
        moved = {name: matrix @ state[name] @ matrix for name, matrix in _matrices(params).items()}
        return {name: vector / jnp.linalg.norm(vector) for name, vector in moved.items()}

    def constrain(self, state: dict[str, jax.Array], params: Params) -> Params:
        """Scale down each matrix that stretches some input."""
        arrays = traverse_util.flatten_dict(params, sep="/")
        for name, matrix in _matrices(params).items():
            arrays[f"{name}/kernel"] /= jnp.maximum(1, jnp.linalg.norm(matrix @ state[name]))
        return traverse_util.unflatten_dict(arrays, sep="/")


def _matrices(params: Params) -> dict[str, jax.Array]:
    """Return the kernel of each layer that has one, however deep it lies, by the layer's path."""
    return {
        name.removesuffix("/kernel"): array.reshape(-1, array.shape[-1])
        for name, array in traverse_util.flatten_dict(params, sep="/").items()
        if name.endswith("/kernel")
    }


@component
class GradientPenalty(Regulariser):
    """Pull the logit's slope towards a target between the two sides (Gulrajani et al., 2017)."""

    target: float = setting(
        0.0, "The slope aimed for.", least=0, traced=True, study="C46", grid=(0.0, 1.0)
    )
    weight: float = setting(
        1.0, "In the loss.", least=0, traced=True, study="C47", grid=(0.1, 1.0, 10.0)
    )
    at: Literal["blends", "expert"] = setting(
        "blends", "Where the slope is taken: between the two sides, or at the expert's rows."
    )

    def penalty(self, fit: Fit, key: jax.Array) -> tuple[jax.Array, Metrics]:
        """Return weight × (‖∇h‖ − target)² at uniform blends of pairs of rows, or the expert's."""
        share_key, logit_key = jax.random.split(key)
        rows = fit.expert
        if self.at == "blends":
            rows = rows.blend(fit.policy, jax.random.uniform(share_key, rows.weight.shape))
        slope = jax.grad(lambda x: fit.logit(rows._replace(inputs=x), logit_key).sum())(rows.inputs)
        # The constant keeps the norm's own gradient finite where the slope is zero.
        norm = jnp.sqrt((slope**2).sum(-1) + 1e-8)
        penalty = self.weight * weighted_mean((norm - self.target) ** 2, rows.weight)
        return penalty, {"discriminator_slope": weighted_mean(norm, rows.weight)}


@component
class Mixup(Regulariser):
    """Train on blends of rows and of their labels (Zhang et al., 2018)."""

    alpha: float = setting(
        1.0, "Shares come from Beta(α, α).", above=0, traced=True, study="C48", grid=(0.1, 0.4, 1.0)
    )

    def inputs(
        self, expert: Examples, policy: Examples, key: jax.Array
    ) -> tuple[Examples, Examples]:
        """Blend each row of both sides with the row that a permutation of them puts there."""
        order_key, share_key = jax.random.split(key)
        rows, size = join(expert, policy), len(expert.weight)
        order = jax.random.permutation(order_key, len(rows.weight))
        share = jax.random.beta(share_key, self.alpha, self.alpha, order.shape)
        rows = rows.blend(jax.tree.map(lambda column: column[order], rows), share)
        return jax.tree.map(lambda x: x[:size], rows), jax.tree.map(lambda x: x[size:], rows)


@component
class PUGAIL(Regulariser):
    """Treat the policy's rows as unlabelled, not as negative (Xu and Denil, 2020)."""

    prior: float = setting(
        0.7,
        "η, the share of the policy's rows taken to be as good as the expert's.",
        above=0,
        most=1,
        traced=True,
        study="C49",
        grid=(0.25, 0.5, 0.7),
    )
    margin: float | None = setting(
        None,
        "β, how far below 0 a row's loss as a negative may go.",
        least=0,
        traced=True,
        study="C50",
        grid=(0.0, 0.7, None),
    )

    def objective(self, loss: jax.Array, fit: Fit) -> jax.Array:
        """Return η ℓ(h_E, 1) + max(−β, ℓ(h_P, 0) − η ℓ(h_E, 0)), with ℓ the objective."""
        expert, policy = fit.expert, fit.policy
        positive = self.prior * fit.objective(fit.expert_logit, expert.label)
        negative = fit.objective(fit.policy_logit, policy.label)
        negative -= self.prior * fit.objective(fit.expert_logit, 1 - expert.label)
        if self.margin is not None:
            negative = jnp.maximum(-self.margin, negative)
        return weighted_mean(positive + negative, expert.weight * policy.weight)


@component
class Dropout(Regulariser):
    """Zero values at random in training, and scale up the rest (Srivastava et al., 2014)."""

    hidden_rate: float = setting(
        0.75,
        "Share of hidden units dropped.",
        least=0,
        below=1,
        traced=True,
        study="C51",
        grid=(0.25, 0.5, 0.75),
    )
    input_rate: float = setting(
        0.5,
        "Share of inputs dropped.",
        least=0,
        below=1,
        traced=True,
        study="C52",
        grid=(0.0, 0.25, 0.5, 0.75),
    )

    def inputs(
        self, expert: Examples, policy: Examples, key: jax.Array
    ) -> tuple[Examples, Examples]:
        """Drop inputs."""
        expert, policy = (
            rows._replace(inputs=_drop(rows.inputs, self.input_rate, side_key))
            for rows, side_key in zip((expert, policy), jax.random.split(key), strict=True)
        )
        return expert, policy

    def hidden(self, x: jax.Array, key: jax.Array) -> jax.Array:
        """Drop hidden units."""
        return _drop(x, self.hidden_rate, key)


def _drop(x: jax.Array, rate: float, key: jax.Array) -> jax.Array:
    return jnp.where(jax.random.bernoulli(key, 1 - rate, x.shape), x / (1 - rate), 0)


@component
class WeightDecay(Regulariser):
    """Shrink the weights, apart from the gradient (Loshchilov and Hutter, 2019)."""

    weight: float = setting(
        10.0,
        "Each update takes this times the learning rate off every weight, as a share.",
        least=0,
        traced=True,
        study="C53",
        grid=(0.3, 1.0, 3.0, 10.0, 30.0),
    )

    def optimiser(
        self, inner: optax.GradientTransformation, rate: jax.Array
    ) -> optax.GradientTransformation:
        """Add the decay to the step that `inner` takes."""
        decay = optax.stateless_with_tree_map(lambda step, w: step - rate * self.weight * w)
        return optax.chain(inner, decay)


@component
class OutputDecay(Regulariser):
    """Keep the last layer's weights small, and with them the logits (Peng et al., 2021)."""

    weight: float = setting(0.05, "In the loss.", least=0, traced=True)

    def penalty(self, fit: Fit, key: jax.Array) -> tuple[jax.Array, Metrics]:
        """Return weight × ½ ‖W‖², for the matrix of each layer whose name ends in `output`."""
        last = [W for name, W in _matrices(fit.params).items() if name.endswith("output")]
        return self.weight * jnp.asarray(sum((W**2).sum() for W in last)) / 2, {}


@component
class EntropyBonus(Regulariser):
    """Reward the discriminator for being unsure."""

    weight: float = setting(
        0.03,
        "In the loss.",
        least=0,
        traced=True,
        study="C54",
        grid=(3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3),
    )

    def penalty(self, fit: Fit, key: jax.Array) -> tuple[jax.Array, Metrics]:
        """Return −weight × the mean entropy of a coin that lands on "expert" with chance D."""
        entropy = fit.mean(lambda logit, _: cross_entropy(logit, jax.nn.sigmoid(logit)))
        return -self.weight * entropy, {"discriminator_entropy": entropy}


@component
class InstanceNoise(Regulariser):
    """Blurs both sides, so that a few demonstrations cannot be learnt by heart."""

    spread: float = setting(0.15, "Of the normal noise on each input.", least=0, traced=True)

    def inputs(
        self, expert: Examples, policy: Examples, key: jax.Array
    ) -> tuple[Examples, Examples]:
        """Return the rows with noise added."""
        noisy = [
            side._replace(
                inputs=side.inputs + self.spread * jax.random.normal(k, side.inputs.shape)
            )
            for side, k in zip((expert, policy), jax.random.split(key), strict=True)
        ]
        return noisy[0], noisy[1]


REGULARISERS: dict[str, type] = {
    "spectral_norm": SpectralNorm,
    "gradient_penalty": GradientPenalty,
    "mixup": Mixup,
    "pugail": PUGAIL,
    "dropout": Dropout,
    "weight_decay": WeightDecay,
    "entropy": EntropyBonus,
    "output_decay": OutputDecay,
    "instance_noise": InstanceNoise,
}
