from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from ail.data.clock import Clock
from ail.learners.steer import Steer, energy_gap
from ail.networks.flow import Basis
from ail.samplers.steering import SteeringBatch
from tests.helpers import make_batch, mlp, scramble

LEARNER = Steer(policy_width=8, critic_width=8, discount=0.95, euler_steps=3, candidates=4)
POLICY, KEY = LEARNER.policy(2), jax.random.key(0)


def rows(observation, action):
    size = len(observation)
    same = jax.tree.map(lambda column: np.repeat(column[:1], size, 0), make_batch())
    return same._replace(observation=np.float32(observation), action=np.float32(action))


@pytest.fixture(scope="module")
def state():
    def fresh():
        return LEARNER.init(KEY, make_batch(), LEARNER.fit_policy(KEY, make_batch(), 1))

    state = jax.jit(fresh)()
    params = state.policy.params
    params |= {name: scramble(params[name], 2) for name in ("flow", "advantage")}
    return state._replace(target_critic=scramble(state.target_critic, 1))


def velocity(flow, seen, x, time):
    return mlp(flow, seen, x, time, np.sin(6 * time), np.cos(6 * time))


def test_the_basis_takes_a_target_relative_to_the_position_and_loses_nothing():
    random = np.random.default_rng(0)
    seen, move = random.uniform(-0.5, 0.5, (2000, 3)), random.normal(0, 0.01, (2000, 1))
    shown = rows(seen, seen[:, 1:2] + move * [0, 1, 2, 3])
    basis = Basis.of(shown, 4, 2)
    np.testing.assert_allclose(basis.guess, np.repeat([[0], [1], [0]], 4, 1), atol=0.02)
    points = basis.encode(shown.observation, shown.action)
    assert np.mean(points**2) == pytest.approx(1, rel=1e-3)
    np.testing.assert_allclose(basis.decode(shown.observation, points), shown.action, atol=1e-4)


def test_the_flow_loss_is_the_formulas(state):
    batch, params = make_batch(), state.policy.params
    point = np.float64(Basis(**params["basis"]).encode(batch.observation, batch.action))
    keys = jax.random.split(KEY)
    noise, time = jax.random.normal(keys[0], (6, 2)), jax.random.uniform(keys[1], (6, 1))
    found = velocity(params["flow"], batch.observation, (1 - time) * noise + time * point, time)
    errors = ((found - (point - noise)) ** 2).mean(1)
    wanted = np.average(errors, weights=[1, 1, 0, 1, 0, 1])
    assert LEARNER.cloning_loss(params, batch, KEY) == pytest.approx(wanted, rel=1e-5)


def test_the_critics_loss_is_an_expectiles(state):
    batch, scale = make_batch(), 10 * (1 - 0.95)
    value = mlp(state.critic.params, batch.observation)[:, 0] / scale
    later = mlp(state.target_critic, batch.next_observation)[:, 0] / scale
    error = batch.reward + batch.discount * later - value
    wanted = np.average(np.where(error > 0, 0.7, 0.3) * error**2, weights=batch.weight)
    loss, _ = LEARNER.critic_loss(state.critic.params, state.target_critic, batch)
    assert loss == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize("fall_back", [0, 1])
def test_the_policy_takes_its_best_sample_or_else_the_clones_first(state, fall_back):
    params, seen = state.policy.params | {"fall_back": fall_back}, make_batch().observation
    each, x = np.repeat(seen[:, None], 4, 1), np.tile(np.float64(params["draws"][8:12]), (6, 1, 1))
    for step in range(3):
        flow = params["clone" if fall_back else "flow"]
        x += velocity(flow, each, x, np.full((6, 4, 1), step / 3)) / 3
    best = mlp(params["advantage"], each, x)[..., 0].argmax(1)
    assert best.any()
    wanted = Basis(**params["basis"]).decode(seen, x[range(6), 0 if fall_back else best])
    action, used = POLICY.select_action(params, jnp.full(6, 8), seen, None)
    np.testing.assert_allclose(action, wanted, atol=1e-5)
    assert used.tolist() == [12] * 6


def test_the_gap_is_the_energy_distance_of_the_rows_that_count():
    x, y = np.random.default_rng(0).normal(size=(2, 9, 3)) + np.reshape([0, 1], (2, 1, 1))
    within = (cdist(x[:8], x[:8]).sum() / (8 * 7) + cdist(y, y).sum() / (9 * 8)) / 2
    found = energy_gap(jnp.array(x), jnp.array([1.0] * 8 + [0]), jnp.array(y), jnp.ones(9))
    assert found == pytest.approx(1 - within / cdist(x[:8], y).mean(), rel=1e-4)


def test_it_explores_by_the_clones_gap_and_falls_back_while_its_own_is_wider(state):
    seen, action = np.random.default_rng(0).normal(size=(2, 64, 3))
    shown, update = rows(seen, action[:, :2]), jax.jit(LEARNER.update)

    def train(state, shift, numbers):
        batch = SteeringBatch(shown._replace(observation=shown.observation + shift), shown, shown)
        for number in numbers:
            state, metrics = update(state, batch, KEY, Clock(jnp.int32(number), jnp.float32(0.5)))
        return state, metrics

    clone = state.policy.params["flow"]
    assert train(state, 0, range(51))[0].policy.params["noise"] == pytest.approx(0.075)
    state, metrics = train(state, 1, range(50))
    assert (state.policy.params["noise"], metrics["fall_back"]) == (0, 0)
    state, metrics = train(state, 3, range(50, 150))
    assert (state.policy.params["noise"], metrics["fall_back"]) == pytest.approx((0.15, 1))
    state, metrics = train(state, 0, range(150, 350))
    assert metrics["fall_back"] == 0
    jax.tree.map(np.testing.assert_array_equal, state.policy.params["clone"], clone)
    assert set(LEARNER.weights(state)) == {"policy", "critic", "target_critic"}
    page = (Path(__file__).parents[2] / "docs/methods/steer.md").read_text()
    assert [metric for metric in metrics if f"`{metric}`" not in page] == []
