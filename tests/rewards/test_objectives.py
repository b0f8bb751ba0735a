"""The discriminator's objectives and networks, alone and with the regularisers."""

import flax.linen as nn
import jax
import numpy as np
import pytest

from ail.errors import InputError
from ail.rewards.discriminator import Discriminator
from ail.rewards.objectives import OBJECTIVES, LeastSquares
from ail.rewards.regularisers import (
    PUGAIL,
    REGULARISERS,
    Dropout,
    GradientPenalty,
    OutputDecay,
    Regulariser,
    SpectralNorm,
)
from ail.settings.fields import component
from tests.helpers import START, mlp, softplus
from tests.rewards.sides import CONTEXT, EXPERT, KEY, POLICY, init, scrambled, update

# Each side's loss for a logit h.
SIDES = {
    "cross_entropy": (lambda h: softplus(-h) / 2, lambda h: softplus(h) / 2),
    "least_squares": (lambda h: (h - 1) ** 2 / 4, lambda h: (h + 1) ** 2 / 4),
    "wasserstein": (lambda h: -h, lambda h: h),
}


def loss_of(*regularisers, objective="cross_entropy", inputs="sa"):
    chosen = {"objective": OBJECTIVES[objective](), "regularisers": regularisers}
    source = Discriminator(width=8, inputs=inputs, **chosen)
    state = scrambled(source)
    return source.loss(state.network.params, state, EXPERT, POLICY, KEY)[0], state.network.params


@pytest.mark.parametrize("name", OBJECTIVES)
def test_an_objective_matches_float64_alone_and_under_pugail(name):
    (as_expert, as_policy), (loss, params) = SIDES[name], loss_of(objective=name)
    expert, policy = (mlp(params, side.observation, side.action)[:, 0] for side in (EXPERT, POLICY))
    wanted = np.average(as_expert(expert), weights=EXPERT.weight)
    wanted += np.average(as_policy(policy), weights=POLICY.weight)
    assert loss == pytest.approx(wanted, rel=1e-4)
    risk = 2 * (0.7 * as_expert(expert) + as_policy(policy) - 0.7 * as_policy(expert))
    wanted = np.average(risk, weights=EXPERT.weight * POLICY.weight)
    assert loss_of(PUGAIL(), objective=name)[0] == pytest.approx(wanted, rel=1e-4)


def test_amps_penalties_match_float64():
    penalties = GradientPenalty(at="expert", weight=5.0), OutputDecay(weight=0.05)
    loss, params = loss_of(*penalties, objective="least_squares", inputs="ss")
    rows = np.hstack([EXPERT.observation, EXPERT.next_observation], dtype=np.float64)
    slopes = np.hstack([mlp(params, rows + d) - mlp(params, rows) for d in 1e-6 * np.eye(6)]) / 1e-6
    wanted = 10 / 2 * np.average((slopes**2).sum(1), weights=EXPERT.weight)
    wanted += 0.05 / 2 * (np.float64(params["output"]["kernel"]) ** 2).sum()
    plain, _ = loss_of(objective="least_squares", inputs="ss")
    assert loss - plain == pytest.approx(wanted, rel=1e-4)


@pytest.mark.slow
def test_each_objective_learns_something_else_under_all_the_regularisers_and_shaping():
    everything, moments = tuple(cls() for cls in REGULARISERS.values()), []
    for cls in OBJECTIVES.values():
        source = Discriminator(width=8, objective=cls(), shaping=True, regularisers=everything)
        state, metrics = update(source, scrambled(source), EXPERT, POLICY, KEY, START)
        assert np.isfinite(list(metrics.values())).all()
        moments.append(float(state.network.adam[0][0].mu["potential_output"]["kernel"].sum()))
    assert len(set(moments)) == len(OBJECTIVES)


@component
class Doubled(Regulariser):
    def objective(self, loss, fit):
        return 2 * loss


@component
class Hinge(Regulariser):
    def objective(self, loss, fit):
        loss = fit.mean(lambda logit, label: jax.nn.relu(1 - (2 * label - 1) * logit))
        return loss


def test_a_regulariser_may_replace_or_build_on_the_loss():
    assert loss_of(Hinge(), Doubled())[0] == 2 * loss_of(Hinge())[0] != 2 * loss_of()[0]
    wanted = 2 * loss_of(PUGAIL(), objective="wasserstein")[0]
    assert loss_of(PUGAIL(), Doubled(), objective="wasserstein")[0] == wanted


@pytest.mark.parametrize(
    ("regularisers", "objective", "message"),
    [
        ((PUGAIL(), Hinge()), "cross_entropy", "Hinge replaces the loss.*what PUGAIL makes"),
        ((Doubled(), Hinge()), "cross_entropy", "Hinge replaces the loss.*what Doubled makes"),
        ((Hinge(),), "least_squares", "Hinge replaces the loss.*discard reward.objective"),
    ],
)
def test_one_that_would_discard_another_is_refused(regularisers, objective, message):
    with pytest.raises(InputError, match=message):
        loss_of(*regularisers, objective=objective)


class Nested(nn.Module):
    """Its matrices lie at two depths, beside a layer that has none."""

    first: str

    @nn.compact
    def __call__(self, x, hidden):
        x = hidden(nn.LayerNorm(name="norm")(nn.Dense(8, name=self.first)(x)), 0)
        return nn.Dense(1, name="output")(nn.GRUCell(8, name="block")(x, x)[0])


@component
class Deeper(Discriminator):
    @property
    def network(self):
        return Nested("hidden_0" if self.depth == 1 else "stem")


@pytest.mark.slow
@pytest.mark.parametrize("shaping", [False, True])
def test_another_network_keeps_the_regularisers(shaping):
    def trained(*regularisers):
        chosen = {"objective": LeastSquares(), "regularisers": regularisers}
        source = Deeper(shaping=shaping, depth=1 if shaping else 2, **chosen)
        state, metrics = update(source, init(source, KEY, CONTEXT), EXPERT, POLICY, KEY, START)
        return source.weights(state)["discriminator"], metrics["discriminator_loss"]

    (free, plain), (_, dropped) = trained(), trained(Dropout(input_rate=0.0))
    assert plain != dropped
    limited, _ = trained(SpectralNorm(), GradientPenalty())
    before, after = (np.linalg.norm(w["block"]["ir"]["kernel"], 2) for w in (free, limited))
    assert before > 1.2
    assert after == pytest.approx(1, abs=0.01)


def test_shaping_says_what_it_needs_of_another_network():
    with pytest.raises(InputError, match="name='hidden_0'"):
        init(Deeper(shaping=True, depth=2), KEY, CONTEXT)
