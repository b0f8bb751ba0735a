"""What a discriminator minimises. A new objective is a class here and a line in `OBJECTIVES`."""

from collections.abc import Sequence

import jax

from ail.errors import InputError
from ail.rewards.examples import Fit, cross_entropy
from ail.rewards.regularisers import Regulariser
from ail.settings.fields import component


@component
class Objective:
    """A component that gives each row a loss. The loss is their mean, with both sides alike."""

    def __call__(self, logit: jax.Array, label: jax.Array) -> jax.Array:
        """Return each row's loss. A label is 1 for the expert, 0 for the policy, or a blend."""
        raise NotImplementedError


@component
class CrossEntropy(Objective):
    """A classifier's, as in GAIL."""

    def __call__(self, logit: jax.Array, label: jax.Array) -> jax.Array:
        """Return −ln D for the expert's rows and −ln(1 − D) for the policy's."""
        return cross_entropy(logit, label)


@component
class LeastSquares(Objective):
    """Regression on ±1, as in AMP (Peng et al., 2021)."""

    def __call__(self, logit: jax.Array, label: jax.Array) -> jax.Array:
        """Return ½ (h − 1)² for the expert's rows and ½ (h + 1)² for the policy's."""
        return (label * (logit - 1) ** 2 + (1 - label) * (logit + 1) ** 2) / 2


@component
class Wasserstein(Objective):
    """The policy's mean logit less the expert's. Only a regulariser keeps it bounded."""

    def __call__(self, logit: jax.Array, label: jax.Array) -> jax.Array:
        """Return −2h for the expert's rows and 2h for the policy's, as each side weighs ½."""
        return 2 * (1 - 2 * label) * logit


OBJECTIVES: dict[str, type] = {
    "cross_entropy": CrossEntropy,
    "least_squares": LeastSquares,
    "wasserstein": Wasserstein,
}


def regularised_objective(fit: Fit, regularisers: Sequence[Regulariser]) -> jax.Array:
    """Return the objective as the regularisers leave it. Refuse one that discards another's."""
    loss, changed_by = fit.mean(fit.objective), None
    for regulariser in regularisers:
        if type(regulariser).objective is Regulariser.objective:
            continue
        name = type(regulariser).__name__
        reads_loss, reads_objective = _reads(regulariser, loss, fit)
        if changed_by and not reads_loss:
            raise InputError(
                f"the regulariser {name} replaces the loss, and so would discard what {changed_by} "
                "makes of it. Take one out of reward.regularisers, or build on the argument `loss`."
            )
        if not (reads_loss or reads_objective or type(fit.objective) is CrossEntropy):
            raise InputError(
                f"the regulariser {name} replaces the loss, and so would discard reward.objective. "
                "Drop one of the two, or build on the argument `loss` or on `fit.objective`."
            )
        loss, changed_by = regulariser.objective(loss, fit), name
    return loss


def _reads(regulariser: Regulariser, loss: jax.Array, fit: Fit) -> list[bool]:
    """Return whether its `objective` computes with the loss, and whether with `fit.objective`."""

    def marked(loss: jax.Array, mark: jax.Array) -> jax.Array:
        spied = fit._replace(objective=lambda logit, label: mark * fit.objective(logit, label))
        return regulariser.objective(loss, spied)

    program = jax.make_jaxpr(marked)(loss, 1.0).jaxpr
    read = [*program.outvars, *(operand for step in program.eqns for operand in step.invars)]
    return [any(operand is given for operand in read) for given in program.invars]
