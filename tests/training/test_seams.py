"""What a plug-in may rely on in the training step."""

import dataclasses
import re
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ail
from ail.cli.main import main
from ail.config.run import Config
from ail.data.episode import Episode
from ail.data.expert import ExpertData
from ail.extend import SAC, RecurrentSAC, RewardSource, component
from ail.settings.tree import apply
from ail.training.trainer import Trainer
from tests.helpers import SHORT_RUN, Counter, make_episode
from tests.test_docs import DOCS, blocks
from tests.training.probes import advance, counting_expert, probe

BRIEF = {"steps": 64, "observations.normalisation": "none", "replay.batch_size": 8}


class Seen(NamedTuple):
    policy: Any
    steps: jax.Array
    next_actions: jax.Array
    reward: jax.Array


class Recording:
    """Notes the next action that its warm-up is given for each count."""

    warm_up_share = 0.25

    def init(self, key, example, policy):
        policy = super().init(key, example, policy).policy
        return Seen(policy, jnp.int32(0), jnp.full(10, 9.0, jnp.float32), jnp.float32(0))

    def cloning_loss(self, params, batch, key):
        return ((self.policy(1)(params, batch.observation).mode() + 0.5) ** 2).mean()

    def warm_up(self, state, batch, next_action, key):
        seen = batch.observation
        seen = seen.observations[:, -1] if self.sampler.remembers else seen
        place = jnp.where(batch.weight > 0, jnp.int32(seen[:, 0]), 10)
        noted = state.next_actions.at[place].set(next_action[:, 0], mode="drop")
        return Seen(state.policy, state.steps + 1, noted, batch.reward.mean())

    def update(self, state, batch, key, clock):
        return state, {}


@component
class RecordingSAC(Recording, SAC):
    pass


@component
class RecordingRecurrentSAC(Recording, RecurrentSAC):
    pass


@component
class ClonesAction(RewardSource):
    needs_policy: ClassVar[bool] = True

    def init(self, key, context):
        return context.policy(context.policy_params, jnp.zeros((1, 1))).mode()[0, 0]

    def reward(self, state, batch):
        return jnp.full(batch.weight.shape, state)


@pytest.mark.slow
@pytest.mark.parametrize("cls", [RecordingSAC, RecordingRecurrentSAC])
def test_a_learner_owns_its_pretraining_and_a_reward_sees_the_clone(cls):
    def episode(start, terminated, stride):
        counts = np.arange(start, start + 6.0)[:, None]
        return Episode(counts, counts[:5] / 10, None, terminated), range(0, 5, stride)

    expert = ExpertData.of([episode(0, False, 2), episode(5, True, 1)])
    changes = {"steps": 0, "reward": "constant", "observations.absorbing": False}
    changes |= {"pretrain": {"steps": 1200, "learning_rate": 0.01, "batch_size": 8}}
    parts = {"learner": cls(policy_width=8, critic_width=8)}
    parts |= {} if cls().sampler.remembers else {"reward": ClonesAction()}
    config = dataclasses.replace(apply(Config(), BRIEF | changes), **parts)
    seen = advance(Trainer([config], Counter, [expert])).state.learner
    assert seen.steps == 300
    # The clone's −0.5 stands in for the steps that the stride skips. Count 9 ends in a termination.
    wanted = [-0.5, 9, -0.5, 9, -0.5, 0.6, 0.7, 0.8, 0.9, 0]
    np.testing.assert_allclose(seen.next_actions, wanted, atol=0.06)
    assert seen.reward == pytest.approx(1 if cls().sampler.remembers else -0.5, abs=0.05)


def test_pwil_measures_from_clipped_actions_and_refills_when_a_resume_cuts_an_episode():
    changes = {"steps": 16, "reward": "pwil", "replay.ratio": 0}
    member = advance(probe(Counter, BRIEF, changes, expert=counting_expert(3.0)))
    before = member.state.reward
    np.testing.assert_allclose((before.points * before.spread)[:, 1], 1)
    after = member.agent.cut(member.state, np.arange(8) == 2).reward
    assert (after.left == after.full).all(1).tolist() == (np.arange(8) == 2).tolist()
    np.testing.assert_array_equal(after.left[3:], before.left[3:])


IDEA = """
from typing import NamedTuple
import jax, jax.numpy as jnp
from ail.extend import SAC, Regulariser, RewardSource, Trainable, component

class State(NamedTuple):
    denoiser: Trainable
    key: jax.Array
    count: jax.Array

@component
class Noisy(RewardSource):
    def init(self, key, context):
        return State(Trainable.of({"level": jnp.float32(0)}), jax.random.key(7), jnp.float32(0))

    def update(self, state, expert, policy, key, clock):
        aim = 5 + jax.random.uniform(state.key)
        denoiser, _ = state.denoiser.descend(lambda p: ((p["level"] - aim) ** 2, {}), 0.1)
        return State(denoiser, key, state.count + 1), {}

    def sample_reward(self, state, batch, key):
        noise = jax.random.uniform(key, batch.weight.shape)
        return state.denoiser.params["level"] + batch.action[:, 0] + noise / 100

    def weights(self, state):
        return {"denoiser": state.denoiser.params}

@component
class Counting(Noisy):
    def sample_reward(self, state, batch, key):
        return super().sample_reward(state, batch, key) + state.count

@component
class Computed(Noisy):
    def weights(self, state):
        return {"denoiser": {"level": 2 * state.denoiser.params["level"]}}

@component
class Unstorable(SAC):
    def policy(self, action_size):
        return object()

@component
class Flat(Regulariser):
    def objective(self, loss, fit):
        return fit.mean(lambda logit, label: logit**2)
"""


@pytest.mark.slow
def test_a_plug_in_reward_with_a_key_and_weights_is_checkpointed_opened_and_carried_on(
    own_modules, capsys
):
    (own_modules / "idea.py").write_text(IDEA)
    settings = SHORT_RUN | {"steps": 400, "pretrain.steps": 0, "reward": "idea:Noisy"}
    run = ail.run("hopper", settings=settings).directory
    level = ail.load_weights(run)["denoiser/level"]
    assert 5 < level < 6
    rewards = ail.load_reward(run)(np.zeros((9, 11)), np.full((9, 3), 0.5), np.zeros((9, 11)))
    np.testing.assert_allclose(rewards, level + 0.505, atol=0.005)
    assert len(set(rewards)) == 9
    assert main(["reward", str(run), "--episodes", "2"]) == 0
    assert "Correlation with the true reward" in capsys.readouterr().out
    warm = ail.run("hopper", settings=settings | {"start_from": run, "steps": 0}).directory
    assert ail.load_weights(warm)["denoiser/level"] == level

    path = run / "config.yaml"
    stored = path.read_text()
    for name, message in ("Counting", "depends on more than"), ("Computed", "`with_weights`"):
        path.write_text(stored.replace("idea:Noisy", f"idea:{name}"))
        with pytest.raises(ail.InputError, match=message):
            ail.load_reward(run)


def test_a_key_in_a_state_resumes_exactly(own_modules):
    (own_modules / "idea.py").write_text(IDEA)
    expert = ExpertData.of([(make_episode(5), range(5))])

    def start():
        changes = BRIEF | {"reward": "idea:Noisy", "replay.ratio": 8}
        return probe(lambda: ail.make_env("hopper"), changes, expert=expert)

    resumed = start()
    advance(resumed, 8).restore(advance(start(), 40).snapshot())
    weights = advance(resumed).weights(), advance(start()).weights()
    jax.tree.map(np.testing.assert_array_equal, *weights)


@pytest.mark.slow
@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_worked_example_of_the_docs_trains(number, own_modules):
    page = (DOCS / "extending.md").read_text()
    key, name = re.findall(r"^ail run --env walker2d --set (\w+)=(.*)$", page, re.M)[number - 1]
    (own_modules / f"{name.partition(':')[0]}.py").write_text(
        blocks("extending.md", "python")[number]
    )
    changes = BRIEF | {"replay.policy_per_expert": 1, key: name}
    trainer = probe(Counter, changes, expert=counting_expert(0.5))
    before, after = trainer.members[0].weights(), advance(trainer).weights()
    moved = {name.partition("/")[0] for name in after if (before[name] != after[name]).any()}
    assert moved >= {"policy", "critic", "reward" if number == 2 else "discriminator"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learner": "idea:Unstorable"}, r"must be a subclass of ail\.extend\.CustomPolicy"),
        ({"reward.regularisers": ["pugail", "idea:Flat"]}, "would discard what PUGAIL makes"),
    ],
)
def test_parts_that_cannot_work_are_refused_with_nothing_written(settings, message, own_modules):
    (own_modules / "idea.py").write_text(IDEA)
    with pytest.raises(ail.InputError, match=message):
        ail.run("hopper", settings=settings)
    assert not (own_modules / "runs").exists()
