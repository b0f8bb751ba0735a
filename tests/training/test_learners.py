"""Each learner, through the whole training step, on environments whose values are known."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ail
from ail.benchmark.score import ScoreScale
from ail.data.expert import ExpertData
from tests.helpers import Counter
from tests.training.probes import TRUE_REWARD, advance, counting_expert, probe, train

QUICK = {
    "sac": {},
    "td3": {"policy_learning_rate": 0.003, "critic_learning_rate": 0.01, "tau": 0.2},
    "d4pg": {"learning_rate": 0.005, "support": 10, "n_step": 2, "target_every": 10},
    "ppo": {"learning_rate": 0.004, "unroll": 2, "epochs": 8, "minibatches": 2, "entropy_cost": 0},
}
each_learner = pytest.mark.parametrize("name", QUICK)


def solve(name, make_env, *changes):
    return train(make_env, TRUE_REWARD, {"learner": {"name": name, **QUICK[name]}}, *changes)


def values(name, trainer, counts):
    agent, learnt = trainer.agent, trainer.state.learner
    features = agent.encoding.observe(trainer.state.scales, jnp.float32(counts)[:, None])
    if name == "ppo":
        return agent.learner.value(learnt.critic.params, features)
    action = agent.policy(learnt.policy.params, features).mode()
    output = np.asarray(agent.learner.critic(learnt.critic.params, features, action))
    if name == "d4pg":
        return np.exp(output) @ agent.learner.returns / np.exp(output).sum(-1)
    return output.mean(0)


@pytest.mark.slow
@each_learner
def test_a_time_limit_is_no_termination(name):
    class Blind(Counter):
        def step(self, action):
            return 0 * self.count, *super().step(action)[1:]

    np.testing.assert_allclose(values(name, solve(name, Blind), [0]), 1 / (1 - 0.8), rtol=0.03)


@each_learner
def test_a_termination_ends_the_sum(name):
    trainer = solve(name, lambda: Counter(terminate_every=1))
    np.testing.assert_allclose(values(name, trainer, [0, 1, 2]), [2.44, 1.8, 1], rtol=0.03)


@each_learner
def test_the_best_action_is_found_within_unusual_bounds_and_stored(name, tmp_path):
    def make_env():
        return Counter(1, reward=lambda action: -((action - 3) ** 2), bounds=(0, 4))

    solve(name, make_env).policy(ScoreScale()).save(tmp_path / "policy.npz")
    np.testing.assert_allclose(ail.load_policy(tmp_path)([[0], [1], [2]]), 3, atol=0.25)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "reward"), [("ppo", "pwil"), ("d4pg", "discriminator")])
def test_a_snapshot_holds_all_that_the_rest_of_a_run_depends_on(name, reward):
    changes = {"steps": 400, "learner": {"name": name, **QUICK[name]}, "reward": reward}
    episodes = ail.load_demos("bundled", env="hopper")[:1]

    def start():
        expert = ExpertData.of([(episodes[0], range(0, 1000, 20))])
        return probe(lambda: ail.make_env("hopper"), changes, expert=expert)

    resumed = start()
    advance(resumed, 8).restore(advance(start(), 200).snapshot())
    weights = advance(resumed).weights(), advance(start()).weights()
    jax.tree.map(np.testing.assert_array_equal, *weights)


@pytest.mark.parametrize("random_start", [True, False])
def test_td3_acts_uniformly_until_learning_begins(random_start):
    taken = []
    learner = {"name": "td3", "noise": 0, "random_start": random_start}
    changes = {"learner": learner, "replay": {"start": 800, "ratio": 0}, "steps": 1200}
    train(lambda: Counter(reward=lambda action: taken.append(action) or 0), TRUE_REWARD, changes)
    assert np.std(taken[:800]) == pytest.approx(random_start / np.sqrt(3), abs=0.1)
    assert np.std(taken[820:]) < 0.1


def test_after_cloning_online_statistics_start_from_the_experts():
    changes = {"observations.normalisation": "online", "pretrain.steps": 1, "reward": "constant"}
    moments = train(Counter, changes, {"steps": 0}, expert=counting_expert(0)).state.scales.moments
    assert (moments.rows, moments.mean, moments.variance) == (5, 2, 2)


def test_a_run_can_be_the_start_of_a_longer_one():
    start = train(Counter, TRUE_REWARD, {"steps": 400, "planned_steps": 3000})
    longer = train(Counter, TRUE_REWARD, until=400)
    jax.tree.map(np.testing.assert_array_equal, start.weights(), longer.weights())
