"""Made-up components of kinds that ail does not ship, through the same code as those it does."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ail
from ail.acme import Actor
from ail.benchmark.score import ScoreScale
from ail.config.run import Config
from ail.data.actions import ActionCodec
from ail.extend import SAC, CustomPolicy, Noisy, component
from ail.runs.directory import RunDirectory
from ail.settings.tree import apply
from ail.training.evaluation import evaluate
from ail.training.recorder import Recorder
from ail.training.trainer import Trainer
from tests.helpers import Counter, outcome
from tests.training.probes import PROBE, advance, counting_expert, train


@component
class OneOfThree(ActionCodec):
    """The task's action is 0, 1 or 2, and the networks see a score for each."""

    size = 3

    def encode(self, action):
        return 2 * jax.nn.one_hot(jnp.int32(action[..., 0]), 3) - 1

    def decode(self, action):
        return jnp.float32(action.argmax(-1, keepdims=True))


def test_another_codec_gives_the_networks_other_actions_than_the_tasks(monkeypatch):
    monkeypatch.setattr("ail.training.trainer.codec_of", lambda env: OneOfThree(shape=(1,)))
    changes = {"steps": 64, "replay.start": 48, "pretrain": {"steps": 100, "learning_rate": 0.01}}
    member = train(lambda: Counter(reward=float, bounds=(0, 2)), changes, expert=counting_expert(2))
    assert member.weights()["policy/output/bias"].shape == (2 * 3,)
    assert member.weights()["discriminator/hidden_0/kernel"].shape[0] == 2 + 3
    assert set(np.ravel(member.state.replay.rows.action)) <= {0, 1, 2}
    policy = member.policy(ScoreScale())
    found = evaluate(policy, lambda: Counter(reward=float), 2, 0)
    assert found.mean_return == 2 * 5


@component
class Countdown(CustomPolicy):
    """Plays 0.5, 0.4 and so on from each episode's start, whatever it sees."""

    def init(self, key, observation):
        return {"slope": jnp.float32(0.1)}

    def __call__(self, params, observation):
        return Noisy(jnp.zeros((*observation.shape[:-1], 1)), 0.0)

    def initial_state(self, observation):
        return jnp.full((*observation.shape[:-1], 1), 5.0)

    def select_action(self, params, state, observation, key):
        return params["slope"] * state, state - 1


@component
class CountsDown(SAC):
    def policy(self, action_size):
        return Countdown()

    def update(self, state, batch, key, clock):
        return state, {}


def test_a_policy_with_a_state_acts_alike_everywhere():
    changes = {"steps": 96, "planned_steps": 200, "reward": "constant"}
    config = apply(apply(Config(), PROBE), changes | {"observations.normalisation": "none"})
    member = advance(Trainer([dataclasses.replace(config, learner=CountsDown())], Counter))
    episode = [0.5, 0.4, 0.3, 0.2, 0.1]
    stored = member.state.replay.rows.action[0, :11, 0]
    np.testing.assert_allclose(stored, [*episode, 0, *episode], rtol=1e-6)

    policy = member.policy(ScoreScale())
    found = evaluate(policy, lambda: Counter(reward=float), 60, 0)
    assert (found.mean_return, found.return_deviation) == pytest.approx((1.5, 0), abs=1e-6)
    actor = Actor(policy)
    for _ in range(2):
        actor.observe_first(None)
        np.testing.assert_allclose([actor.select_action([0])[0] for _ in episode], episode, 1e-6)
    with pytest.raises(ail.InputError, match="has memory"):
        policy([0])


def test_a_policy_refuses_all_that_reset_returns():
    with pytest.raises(ail.InputError, match="Give the observation alone"):
        ail.load_policy("bundled", env="hopper")(ail.make_env("hopper").reset(seed=0))


OFFLINE = """
from typing import NamedTuple
from ail.extend import StochasticLearner, Trainable, component, weighted_mean

class State(NamedTuple):
    policy: Trainable

@component
class Likelihood(StochasticLearner):
    learns_offline = True
    needs_reward = False

    def init(self, key, example, policy):
        return State(Trainable.of(policy))

    def update(self, state, batch, key, clock):
        def loss(params):
            log_prob = self.policy(3)(params, batch.observation).log_prob(batch.action)
            value = -weighted_mean(log_prob, batch.expert_weight)
            return value, {"policy_loss": value}

        rate = clock.decayed(0.01, self.decay)
        policy, metrics = state.policy.descend(loss, rate)
        return State(policy), metrics | {"rate_max": rate}
"""
BRIEF = {"learner.policy_width": 16, "eval.episodes": 2, "pretrain.steps": 40}


def test_an_offline_learner_has_metrics_a_curve_and_a_schedule_and_resumes(
    own_modules, monkeypatch
):
    (own_modules / "offline.py").write_text(OFFLINE)
    settings = BRIEF | {"learner": "offline:Likelihood", "pretrain.evaluations": 4}
    settings |= {"checkpoint.every": 20}
    result = ail.run("hopper", "bc", settings=settings, out="whole")
    metrics, curve = (outcome("whole")[log] for log in ("metrics", "evaluations"))
    for rows in metrics, curve:
        assert [(row["step"], row["updates"]) for row in rows] == [(0, n) for n in (10, 20, 30, 40)]
    rates = 0.01 * (1 + np.cos(np.pi * np.arange(4) / 4)) / 2
    np.testing.assert_allclose([row["rate_max"] for row in metrics], rates, rtol=1e-5)
    assert metrics[-1]["policy_loss"] < metrics[0]["policy_loss"]
    assert result.steps == 0
    assert result.average_score == result.final_score == curve[-1]["score"]

    checkpoint = Recorder.checkpoint
    with monkeypatch.context() as patch:
        patch.setattr(Recorder, "checkpoint", lambda recorder: (checkpoint(recorder), 1 / 0))
        with pytest.raises(ZeroDivisionError):
            ail.run("hopper", "bc", settings=settings, out="broken")
    assert len(RunDirectory("broken").read_log("evaluations")) == 2
    ail.run("hopper", "bc", settings=settings, out="broken")
    assert outcome("broken") == outcome("whole")


def test_cloning_is_logged_without_changing_a_weight(tmp_path):
    def cloned(name, **changes):
        changes = {f"pretrain.{key}": value for key, value in changes.items()}
        ail.run("hopper", "bc", settings=BRIEF | changes, out=tmp_path / name)
        return outcome(tmp_path / name)

    logged, plain, decayed = cloned("a"), cloned("b", evaluations=0), cloned("c", decay=1)
    assert logged["weights"] == plain["weights"] != decayed["weights"]
    assert (len(logged["evaluations"]), len(plain["evaluations"]), plain["metrics"]) == (10, 1, [])
    assert logged["evaluations"][-1]["return"] == plain["evaluations"][0]["return"]
    losses = [row["cloning_loss"] for row in logged["metrics"]]
    assert losses[-1] < losses[0]
