from types import MappingProxyType

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ail
from ail import weights
from ail.benchmark.score import ScoreScale
from ail.data.encoding import Encoding
from ail.data.history import History, draw_sequences, with_history
from ail.data.rows import FALLEN, NOTHING, STEP, Rows
from ail.learners.recurrent import RecurrentSAC
from ail.networks.recurrent import GRU, LSTM, Memory
from ail.runs.directory import RunDirectory
from ail.training.evaluation import evaluate
from tests.helpers import (
    SHORT_RUN,
    START,
    as_sequence,
    make_batch,
    outcome,
    plain_scales,
    scramble,
    scrambled_state,
)
from tests.training.probes import TRUE_REWARD, train

GATES = {LSTM: "ifgo", GRU: "rzn"}
each_cell = pytest.mark.parametrize("cell", GATES)


@pytest.mark.slow
@each_cell
def test_every_target_weight_follows_its_twin_and_gets_no_gradient(cell):
    learner = RecurrentSAC(cell=cell(), cell_size=4, policy_width=8, critic_width=8, tau=0.3)
    state, batch = scrambled_state(learner), as_sequence(make_batch())
    update = jax.jit(lambda learner: learner.update(state, batch, jax.random.key(0), START)[0])
    new = update(learner)
    old, target, online = map(
        weights.get, (state.target_critic, new.target_critic, new.critic.params)
    )
    assert {f"cell/{side}{gate}/kernel" for side in "ih" for gate in GATES[cell]} <= set(target)
    for name, before in weights.get(state.critic.params).items():
        assert (online[name] != before).any()
        np.testing.assert_allclose(target[name], 0.7 * old[name] + 0.3 * online[name], atol=1e-6)
    still = update(
        jax.tree.map(lambda value: 0.0 if value == 0.3 else value, learner)
    ).target_critic
    jax.tree.map(np.testing.assert_array_equal, still, state.target_critic)


@each_cell
def test_stepping_equals_unrolling_and_burn_in_passes_no_gradient(cell):
    memory, seen = Memory(cell(), 4), np.random.default_rng(0).normal(size=(2, 6, 3))
    params = scramble(memory.init(jax.random.key(0), seen[:, 0])[0])
    remembered = np.array([[True] * 6, [False] + [True] * 5])
    times = np.array([[2, 3, 4, 5]] * 2)
    unrolled = memory(params, History(seen, remembered, times, 2)).reshape(2, 4, -1)
    for row, start in enumerate([0, 1]):
        state, stepped = memory.blank(seen[0, 0]), []
        for observation in seen[row, start:]:
            state, features = memory.step(params, state, observation)
            stepped.append(features)
        np.testing.assert_allclose(unrolled[row], stepped[-4:], atol=1e-5)

    # Only the burn-in has an input in this column, so only it could train the weights on that.
    seen[:, 2:, 0] = 0
    slope = jax.grad(lambda weights: memory(weights, History(seen, remembered, times, 2)).sum())(
        params
    )
    for kernel in weights.get(slope, "i?/kernel").values():
        assert not kernel[0].any()
        assert kernel[1].any()


def test_a_sequence_stays_inside_its_episode():
    kinds = [STEP, STEP, NOTHING, STEP, STEP, STEP, FALLEN, STEP, STEP, NOTHING]
    numbers = jnp.arange(10.0)[None]
    rows = Rows(numbers[..., None], jnp.zeros((1, 10, 1)), numbers, jnp.int8([kinds]))
    drawn = draw_sequences(rows, jnp.zeros(3, int), jnp.array([0, 4, 8]), before=2, length=4)
    assert drawn.same_episode.tolist() == [[False, False], [False, True], [False, True]]

    encoding, scales = Encoding(), plain_scales(1, 1)
    windows = encoding.batch(scales, drawn.windows, 0.5, from_expert=False)
    batch = with_history(windows, encoding.observe(scales, drawn.earlier), drawn.same_episode, 2)
    used = np.asarray(batch.weight > 0)
    assert used.tolist() == [True, True, False, True, True, True, True, False, False]

    def seen(history):
        at = np.arange(3)[:, None], history.times
        values = np.where(history.remembered[at], history.observations[at][..., 0], -1)
        return values.ravel()[used].tolist()

    assert seen(batch.observation) == [0, 1, 4, 5, -1, 8]
    assert seen(batch.next_observation) == [2, 2, -1, -1, -1, 9]
    assert batch.reward[used].tolist() == [0.5, 1, 6.5, 8, 9, 8]
    assert batch.discount[used].tolist() == [0.25, 0.5, 0.25, 0.25, 0.25, 0.5]


def test_a_falls_absorbing_row_is_trained_on_as_often_as_the_step_before_it():
    kinds = [STEP] * 8 + [FALLEN] + [NOTHING] * 3
    rows = Rows(
        jnp.ones((1, 12, 1)), jnp.ones((1, 12, 1)), jnp.arange(12.0)[None], jnp.int8([kinds])
    )
    drawn = draw_sequences(rows, jnp.zeros(12, int), jnp.arange(12), before=0, length=4)
    windows = Encoding().batch(plain_scales(1, 1), drawn.windows, 0.5, from_expert=False)
    batch = with_history(windows, jnp.zeros((12, 0, 2)), drawn.same_episode, 1)
    counts = np.bincount(np.int32(batch.reward), batch.weight)
    assert counts[:9].tolist() == [1, 2, 3, 4, 4, 4, 4, 4, 4]


class Recall(gymnasium.Env):
    """Shows ±1, then two blanks, and pays for the third action times what it showed."""

    time_limit, action_shape = 3, (1,)
    observation_parts = MappingProxyType({"": np.zeros(2)})
    observation_space, action_space = (
        gymnasium.spaces.Box(-9, 9, (2,)),
        gymnasium.spaces.Box(-1, 1, (1,)),
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.time = self.np_random.choice([-1.0, 1.0]), 0
        return np.array([self.cue, 0]), {}

    def step(self, action):
        self.time += 1
        last = self.time == 3
        return np.array([0.0, self.time]), last * self.cue * action[0], last, False, {}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "low", "high"), [("recurrent_sac", 0.9, 1), ("sac", -0.3, 0.3)])
def test_only_a_learner_with_memory_recalls_a_cue(name, low, high):
    learner = {"name": name, "cell_size": 8, "sequence": 3, "burn_in": 2}
    changes = {"steps": 1200, "learner": learner, "learner.initial_temperature": 0.05}
    policy = train(Recall, TRUE_REWARD, changes).policy(ScoreScale())
    assert low < evaluate(policy, Recall, 120, 0).mean_return <= high


@pytest.mark.slow
def test_a_recurrent_run_resumes_exactly_and_its_policy_takes_its_state(tmp_path, monkeypatch):
    changes = {"steps": 400, "pretrain.steps": 5, "observations.velocities": False}
    settings = SHORT_RUN | changes | {"learner.cell_size": 4, "learner.sequence": 4}
    ail.run("hopper", "recurrent", out=tmp_path / "whole", settings=settings)
    with monkeypatch.context() as patch:
        patch.setattr("ail.training.recorder.Recorder.finish", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            ail.run("hopper", "recurrent", out=tmp_path / "broken", settings=settings)
    ail.run("hopper", "recurrent", out=tmp_path / "broken", settings=settings)
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "whole")
    assert RunDirectory(tmp_path / "whole").read_config()["observations"]["columns"] is None

    policy, seen = (
        ail.load_policy(tmp_path / "whole"),
        ail.load_demos(env="hopper")[0].observations[:5],
    )
    with pytest.raises(ail.InputError, match="initial_state"):
        policy(seen[0])
    for wrong in (None, policy.initial_state(2), np.zeros(4)):
        with pytest.raises(ail.InputError, match=r"initial_state\(\)"):
            policy.step(seen[0], wrong)
    with pytest.raises(ail.InputError, match="one episode"):
        ail.load_network(tmp_path / "whole", "policy")(seen[None])
    state, actions = policy.initial_state(), []
    for observation in seen * ([1] * 5 + [7] * 6):  # with other velocities
        action, state = policy.step(observation, state)
        actions.append(action)
    np.testing.assert_allclose(
        ail.load_network(tmp_path / "whole", "policy")(seen), actions, atol=1e-5
    )
    assert ail.load_network(tmp_path / "whole", "target_critic")(seen, actions).shape == (2, 5)
