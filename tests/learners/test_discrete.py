"""Each loss on discrete actions, against sums over every joint action in float64."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ail.baselines.iq_learn import IQLearn
from ail.baselines.ls_iq import LSIQ
from ail.data.actions import DiscreteCodec
from ail.data.rows import STEP, Rows
from ail.data.step import Step
from ail.learners.inverse import InverseModel
from ail.learners.ppo import PPO, Experience
from ail.learners.sac import SAC
from ail.networks.categorical import Categorical
from ail.rewards.base import Context
from ail.rewards.discriminator import Discriminator
from ail.rewards.pwil import PWIL
from tests.helpers import make_batch, mlp, scramble, softplus

KEY, NVEC = jax.random.key(5), (2, 3)
SIZES = {"policy_width": 8, "critic_width": 8, "nvec": NVEC}
JOINT = list(itertools.product(range(2), range(3)))
TAKEN = [(0, 2), (1, 0), None, (1, 1), (0, 0), (0, 1)]  # nothing, in the absorbing state
CODEC = DiscreteCodec(shape=(2,), starts=(-1, 7), counts=NVEC)


def one_hot(action):
    return np.zeros(5) if action is None else np.r_[np.eye(2)[action[0]], np.eye(3)[action[1]]]


BATCH = make_batch(action=np.float32([one_hot(action) for action in TAKEN]))
WEIGHT, ACTING, CLONED = BATCH.weight, [0, 1, 3, 5], [1, 5]


def state_of(learner):
    init = jax.jit(lambda: learner.init(KEY, BATCH, learner.policy(5).init(KEY, BATCH.observation)))
    state = init()
    weights = learner.weights(state)
    networks = [name for name in weights if name != "log_temperature"]
    return learner.with_weights(state, {n: scramble(weights[n], k) for k, n in enumerate(networks)})


def joint(logits):
    """Return the probability of each joint action, shaped [row, 6]."""
    odds = np.exp([[row[i] + row[2 + j] for i, j in JOINT] for row in logits])
    return odds / odds.sum(1, keepdims=True)


def of_taken(table, otherwise):
    rows = zip(table, TAKEN, np.broadcast_to(otherwise, 6), strict=True)
    return np.array([other if a is None else row[JOINT.index(a)] for row, a, other in rows])


def q_table(params, observation):
    """Return Q of each joint action, and Q with no action."""
    out = mlp(params, observation)
    return np.array([[r[0] + r[1 + i] + r[3 + j] for i, j in JOINT] for r in out]), out[:, 0]


def soft_value(policy, critics, observation, absorbing, temperature):
    p, tables = joint(mlp(policy, observation)), [q_table(c, observation) for c in critics]
    soft = np.min([(p * (q - temperature * np.log(p))).sum(1) for q, _ in tables], 0)
    return np.where(absorbing, np.min([idle for _, idle in tables], 0), soft)


def test_a_categorical_draws_by_its_probabilities_and_shows_a_nan():
    logits = np.float32([0.3, -0.5, 1.0, -1.0, 0.2])
    many = Categorical(jnp.broadcast_to(logits, (20_000, 5)), NVEC)
    actions, log_probs = jax.jit(many.sample)(KEY)
    found = np.array([(np.asarray(actions) == one_hot(action)).all(1) for action in JOINT])
    wanted = joint([logits])[0]
    assert found.sum() == 20_000
    np.testing.assert_allclose(found.mean(1), wanted, atol=0.01)
    np.testing.assert_allclose(log_probs, np.log(wanted) @ found, rtol=1e-5)
    act = jax.jit(lambda logits: CODEC.decode(Categorical(logits, NVEC).mode()))
    assert act(logits).tolist() == [-1, 7]
    assert np.isnan(act(logits * np.nan)).all()


def test_an_action_passes_on_the_gradient_of_its_probabilities():
    logits = np.float32([0.3, -0.5, 1.0, -1.0, 0.2])
    found = jax.jit(jax.grad(lambda logits: Categorical(logits, NVEC).mode()[0]))(logits)
    p = joint([logits])[0, :3].sum()
    np.testing.assert_allclose(found, p * (1 - p) * np.array([1, -1, 0, 0, 0]), atol=1e-6)


def test_the_codec_counts_from_each_columns_start_and_votes():
    actions = np.float32(JOINT) + np.float32([-1, 7])
    np.testing.assert_array_equal(CODEC.encode(actions), [one_hot(action) for action in JOINT])
    np.testing.assert_array_equal(CODEC.decode(CODEC.encode(actions)), actions)
    assert set(map(tuple, CODEC.random(np.random.default_rng(0), 99))) == set(map(tuple, actions))
    drawn = np.array([[0, 9], [-1, 7], [-1, 8], [0, 7], [-1, 9]])
    assert CODEC.average(drawn[:, None]).tolist() == [[-1, 9]]


def test_sac_and_cloning():
    sac = SAC(**SIZES, initial_temperature=0.3, cloning_weight=2.0, layer_norm=True)
    state = state_of(sac)
    policy, critics = state.policy.params, state.critic.params.values()
    later = BATCH.next_observation, BATCH.next_absorbing
    later = soft_value(policy, state.target_critic.values(), *later, 0.3)
    later -= 0.3 * np.exp(-0.5) / 2 * np.log(6) * ~BATCH.next_absorbing
    target = BATCH.reward + BATCH.discount * later
    q = np.array([of_taken(*q_table(critic, BATCH.observation)) for critic in critics])
    loss, _ = jax.jit(SAC.critic_loss)(sac, state.critic.params, state, BATCH, KEY)
    wanted = np.average(((q - target) ** 2 / 2).mean(0), weights=WEIGHT)
    assert loss == pytest.approx(wanted, rel=1e-4)

    p = joint(mlp(policy, BATCH.observation))
    cloning = -np.log(of_taken(p, 1))[CLONED].mean() / 2
    value = soft_value(policy, critics, BATCH.observation, False, 0.3)
    loss, metrics = jax.jit(SAC.policy_loss)(sac, policy, state, BATCH, KEY)
    assert loss == pytest.approx(2 * cloning - value[ACTING].mean(), rel=1e-4)
    assert metrics["entropy"] == pytest.approx(-(p * np.log(p)).sum(1)[ACTING].mean() / 2, rel=1e-4)
    assert jax.jit(SAC.cloning_loss)(sac, policy, BATCH, KEY) == pytest.approx(cloning, rel=1e-4)


def test_the_target_entropy_is_a_share_of_the_most():
    loss, _ = SAC(**SIZES, target_entropy=0.0).temperature_loss(jnp.float32(-2), jnp.float32(0.25))
    assert loss == pytest.approx(-2 * (0.25 - 0.5 * np.log(6) / 2))


def test_ppo():
    ppo = PPO(**SIZES, entropy_cost=0.1)
    state, ratio = state_of(ppo), np.array([0.5, 0.5, 1, 1.5, 9, 1.5])
    p = joint(mlp(state.policy.params, BATCH.observation))
    now = np.log(of_taken(p, 1))
    judged = jax.jit(PPO.judge)(ppo, state, jax.tree.map(lambda column: column[None], BATCH))
    np.testing.assert_allclose(judged.log_prob[0], now[:5], rtol=1e-4)

    advantage, old = np.array([1, -1, 1, 1, 1, -1.0]), now - np.log(ratio)
    rows = Experience(BATCH.observation, BATCH.action, old, advantage, old, BATCH.action_weight)
    gain = np.array([0.5, -0.8, 0, 1.2, 0, -1.5]) - 0.1 * (p * np.log(p)).sum(1)
    loss, _ = jax.jit(PPO.policy_loss)(ppo, state.policy.params, rows, KEY)
    assert loss == pytest.approx(-gain[ACTING].mean(), rel=1e-4)


def soft_q_terms(learner):
    """Return a state, Q(s, a), V(s) and V̄(s′)."""
    state = state_of(learner)
    policy, critic = state.policy.params, state.critic.params
    value = soft_value(policy, [critic], BATCH.observation, BATCH.absorbing, 0.3)
    later = BATCH.next_observation, BATCH.next_absorbing
    later = soft_value(policy, [state.target_critic], *later, 0.3)
    return state, of_taken(*q_table(critic, BATCH.observation)), value, later


def test_iq_learn():
    learner = IQLearn(**SIZES, temperature=0.3)
    state, q, value, later = soft_q_terms(learner)
    reward = q - BATCH.discount * later
    wanted = np.average(value - BATCH.discount * later + reward**2 / 2, weights=WEIGHT)
    wanted -= np.average(reward, weights=BATCH.expert_weight)
    loss, _ = jax.jit(IQLearn.critic_loss)(learner, state.critic.params, state, BATCH, KEY)
    assert loss == pytest.approx(wanted, rel=1e-4)
    loss, _ = jax.jit(IQLearn.policy_loss)(learner, state.policy.params, state, BATCH, KEY)
    assert loss == pytest.approx(-value[ACTING].mean(), rel=1e-4)


def test_ls_iq():
    learner = LSIQ(**SIZES, temperature=0.3, discount=0.9)
    state, q, value, later = soft_q_terms(learner)
    wanted = np.average((q - 20) ** 2, weights=BATCH.expert_weight)
    wanted += np.average((value + 2 - BATCH.discount * later) ** 2, weights=WEIGHT)
    loss, _ = jax.jit(LSIQ.critic_loss)(learner, state.critic.params, state, BATCH, KEY)
    assert loss == pytest.approx(wanted, rel=1e-4)


def test_the_inverse_model():
    model = InverseModel(enabled=True, width=8, nvec=NVEC)
    network = jax.jit(model.init)(KEY, BATCH)
    change = BATCH.next_observation - BATCH.observation
    p = joint(mlp(network.params["params"], BATCH.observation, change))
    _, metrics = jax.jit(model.update)(network, BATCH)
    wanted = -np.log(of_taken(p, 1))[ACTING].mean() / 2
    assert metrics["inverse_model_loss"] == pytest.approx(wanted, rel=1e-4)
    means = p @ [one_hot(action) for action in JOINT] * ~BATCH.absorbing[:, None]
    np.testing.assert_allclose(jax.jit(model.label)(network.params, BATCH), means, rtol=1e-4)


def test_the_discriminator_with_the_logit_shift():
    source = Discriminator(width=8, logit_shift=True, regularisers=())
    state = jax.jit(lambda: source.init(KEY, Context(BATCH, None, 1, 1)))()
    logits = np.random.default_rng(0).normal(size=(6, 5))
    rows = BATCH._replace(log_prob=Categorical(jnp.asarray(logits), NVEC).log_prob(BATCH.action))
    sides = (rows._replace(from_expert=np.full(6, label)) for label in (True, False))
    h = mlp(state.network.params, BATCH.observation, BATCH.action)[:, 0]
    h -= np.log(of_taken(joint(logits), 1))
    loss, _ = jax.jit(source.loss)(state.network.params, state, *sides, KEY)
    wanted = np.average(softplus(h) + softplus(-h), weights=WEIGHT) / 2
    assert loss == pytest.approx(wanted, rel=1e-4)


def test_pwil_finds_no_action_nearer_than_another():
    codec, source = DiscreteCodec(shape=(), starts=(3,), counts=(3,)), PWIL()
    shown = Rows(np.zeros((1, 1)), np.full((1, 1), 3.0), np.zeros(1), np.array([STEP]))
    state = source.init(KEY, Context(BATCH, shown, 3, 1, actions=codec))
    seen, flags = np.zeros((3, 1)), np.ones(3, bool)
    step = Step(seen, np.array([[3.0], [4], [5]]), np.zeros(3), seen, ~flags, ~flags, flags)
    other = 5 * np.exp(-5 * np.sqrt(2) / np.sqrt(1 + 3))
    rewards = jax.jit(source.collect)(state, step)[1].reward
    np.testing.assert_allclose(rewards, [5, other, other], rtol=1e-5)
