import dataclasses

import jax
import numpy as np
import pytest

import ail
from ail.agent.keys import keys_at
from ail.config.presets import build_config
from ail.data.episode import Episode
from ail.data.expert import ExpertData
from ail.learners.inverse import InverseModel
from ail.runs.directory import RunDirectory
from ail.training.setup import Preparer, trainer_of
from tests.helpers import SHORT_RUN, Counter, make_batch, mlp, scramble
from tests.training.probes import train


def test_the_loss_is_the_squared_error_on_real_steps():
    model, batch = InverseModel(enabled=True, width=8), make_batch()
    network = model.init(jax.random.key(0), batch)
    network = network._replace(params=scramble(network.params))
    change = batch.next_observation - batch.observation
    guess = mlp(network.params["params"], batch.observation, change)
    error = ((guess - batch.action) ** 2).mean(-1)[[0, 1, 3, 5]].mean()
    assert model.update(network, batch)[1]["inverse_model_loss"] == pytest.approx(error, rel=1e-5)
    labelled = np.where(batch.absorbing[:, None], 0, np.clip(guess, -1, 1))
    np.testing.assert_allclose(model.label(network.params, batch), labelled, atol=1e-5)


class Slide(Counter):
    """Moves by its action, and terminates on its first step."""

    def step(self, action):
        self.count += action
        return self.count, 0.0, True, False, {}


def test_a_step_that_terminates_is_labelled_by_where_it_led():
    shown = Episode(np.array([[0.0], [0.6]]), None, None, terminated=True)
    changes = {"steps": 400, "reward": "constant", "observations.normalisation": "none"}
    changes |= {"inverse_model": {"enabled": True, "width": 16, "learning_rate": 0.01}}
    member = train(Slide, changes, expert=ExpertData.of([(shown, range(1))], 1))
    batch = member.agent._pool(member.state, keys_at(0, 0)).expert_batch(jax.random.key(0), 8)
    assert batch.next_absorbing.all()
    np.testing.assert_allclose(batch.action[~batch.absorbing], 0.6, atol=0.1)


def test_fast_needs_no_flag_for_demonstrations_without_actions(tmp_path):
    episodes = ail.load_demos("bundled", "hopper")[:2]
    states = [dataclasses.replace(episode, actions=None) for episode in episodes]
    run = RunDirectory(ail.run("hopper", demos=states, settings=SHORT_RUN, out=tmp_path).directory)
    config = run.read_config()
    assert (config["reward"]["inputs"], config["inverse_model"]["enabled"]) == ("ss", True)
    assert (config["pretrain"]["steps"], config["replay"]["policy_per_expert"]) == (0, 3)
    losses = [row["inverse_model_loss"] for row in run.read_log("metrics")[:-1]]
    assert losses[-1] < losses[0] / 2


@pytest.mark.slow
def test_no_action_leaks_with_demos_actions_off_and_a_resume_is_exact():
    setup = Preparer()(build_config("hopper", "fast", [SHORT_RUN, {"demos.actions": False}]))
    assert not np.any(setup.expert().rows.action)

    def advanced(trainer, step):
        while trainer.step < step:
            trainer.advance()
        return trainer.members[0]

    first, second = (trainer_of([setup]) for _ in "ab")
    second.members[0].restore(advanced(first, 200).snapshot())
    ends = [advanced(trainer, 300).snapshot().arrays for trainer in (first, second)]
    assert any("inverse_model" in name for name in ends[0])
    for name, array in ends[0].items():
        np.testing.assert_array_equal(ends[1][name], array, name)


def test_an_inverse_model_is_refused_where_there_are_actions():
    with pytest.raises(ail.InputError, match=r"Turn it off, or set demos\.actions=off"):
        Preparer()(build_config("hopper", "fast", [{"inverse_model.enabled": True}]))
