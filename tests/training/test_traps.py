"""Faults that users of other tools have hit, checked through the whole training step."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ail
from ail.agent.keys import keys_at
from ail.agent.step import Due
from ail.benchmark.score import ScoreScale
from ail.config.presets import build_config
from ail.config.run import Config
from ail.data.episode import Episode
from ail.data.expert import ExpertData
from ail.data.rows import STEP, draw
from ail.rewards.base import Context
from ail.settings.tree import apply
from ail.training.setup import Preparer, trainer_of
from ail.training.trainer import Trainer
from tests.helpers import SHORT_RUN, START, Counter
from tests.training.probes import TRUE_REWARD, advance, counting_expert, probe, train


def test_the_discriminator_alone_teaches_the_action_and_the_true_reward_cannot_leak():
    def imitate(reward):
        def make_env():
            return Counter(reward=lambda action: reward, bounds=(-0.4, 0.4))

        changes = {"reward.learning_rate": 0.003, "learner.initial_temperature": 0.01}
        return train(make_env, changes, expert=counting_expert(0.2))

    honest, poisoned = imitate(1.0), imitate(-1e6)
    np.testing.assert_allclose(honest.policy(ScoreScale())(np.arange(5)[:, None]), 0.2, atol=0.05)
    jax.tree.map(np.testing.assert_array_equal, honest.weights(), poisoned.weights())
    assert honest.pop_metrics() == poisoned.pop_metrics()


def test_cloning_alone_learns_the_action_in_the_tasks_units():
    changes = {"steps": 0, "pretrain": {"steps": 700, "learning_rate": 0.01}}
    trainer = train(lambda: Counter(bounds=(-0.4, 0.4)), changes, expert=counting_expert(0.2))
    np.testing.assert_allclose(trainer.policy(ScoreScale())(np.arange(5)[:, None]), 0.2, atol=0.01)


def test_steps_are_counted_exactly_and_replay_is_no_longer_than_the_run():
    envs = []
    trainer = train(lambda: envs.append(Counter()) or envs[-1], TRUE_REWARD, {"steps": 2995})
    assert sum(env.steps for env in envs) == 2995
    assert trainer.state.tally.updates == 2992
    assert trainer.state.replay.rows.kind.shape == (8, 375)


def started(task, *changes):
    """Return a trainer that has taken some steps and made some updates."""
    setup = Preparer()(build_config(task, "fast", [SHORT_RUN, *changes]))
    return advance(trainer_of([setup]), 1000)


@pytest.mark.slow
def test_a_policy_and_its_own_recording_give_the_discriminator_equal_inputs():
    changes = {"replay.start": 800, "observations.absorbing": True}
    trainer = train(lambda: ail.make_env("humanoid"), TRUE_REWARD, changes, until=800)
    agent, state = trainer.agent, trainer.state
    rows = jax.tree.map(lambda column: np.asarray(column[0]), state.replay.rows)
    end = int(np.argmax(rows.kind != STEP))
    recording = Episode(rows.observation[: end + 1], rows.action[:end], None, terminated=True)
    assert 0.2 < np.abs(recording.actions).max() <= np.float32(0.4)

    time = jnp.arange(end + 1)
    stored = draw(state.replay.rows, 0 * time, time, jnp.ones(end + 1))
    recorded = ExpertData.of([(recording, range(end))]).take(time)
    played = agent.encoding.batch(state.scales, stored, 0.9, from_expert=False)
    shown = agent.encoding.batch(state.scales, recorded, 0.9, from_expert=True)
    assert np.abs(played.action).max() > 0.5
    source = Config().reward
    np.testing.assert_array_equal(source.examples(played).inputs, source.examples(shown).inputs)
    network = jax.jit(source.init)(jax.random.key(0), Context(played, None, 1, 1))
    np.testing.assert_array_equal(source.reward(network, played), source.reward(network, shown))


def test_old_rows_are_relabelled_by_the_current_discriminator():
    trainer = started("hopper", {"reward.function": "airl"})
    before = trainer.state
    network = before.reward.network
    output = {**network.params["output"], "bias": network.params["output"]["bias"] + 3}
    network = network._replace(params={**network.params, "output": output})
    after = before._replace(reward=before.reward._replace(network=network))
    mean_reward = jax.jit(lambda state: trainer.agent._update(state, START).metrics["reward_mean"])
    assert mean_reward(after) - mean_reward(before) == pytest.approx(3, abs=0.05)


@pytest.mark.parametrize("preset", ["fast", "best"])
def test_the_absorbing_state_is_far_from_every_demonstration(preset):
    setup = Preparer()(build_config("hopper", preset, [{"steps": 8}]))
    expert = ExpertData.of(setup.chosen)
    (trainer,) = Trainer([setup.config], setup.make_env, [expert]).members
    drawn = expert.take(jnp.arange(len(expert.used)))
    terminated = drawn._replace(rows=drawn.rows._replace(kind=0 * drawn.rows.kind + 2))
    shown, sink = (
        trainer.agent.encoding.batch(trainer.state.scales, rows, 0.9, from_expert=True)
        for rows in (drawn, terminated)
    )
    real = shown.observation[~shown.absorbing]
    np.testing.assert_allclose(real.mean(0), 0, atol=1e-4)
    assert np.linalg.norm(real - sink.observation[0], axis=1).min() >= 10


def test_fixed_statistics_come_from_the_selected_rows_alone():
    setup = Preparer()(build_config("hopper", "fast", [SHORT_RUN]))
    plain = apply(setup.config, {"observations.spread_floor": 0})
    moments = trainer_of([Preparer()(plain)]).members[0].state.scales.moments
    rows = np.concatenate([episode.observations[times] for episode, times in setup.chosen])
    np.testing.assert_allclose(moments.mean, rows.mean(0), atol=1e-4)
    np.testing.assert_allclose(moments.variance, rows.var(0), rtol=1e-3)
    np.testing.assert_allclose(setup.units.moments.mean, rows.mean(0), atol=1e-4)


def test_a_changed_rate_reuses_the_compiled_program():
    first, second = started("hopper"), started("hopper", {"seed": 1, "learner.tau": 0.5})
    assert jax.tree.structure(first.agent) == jax.tree.structure(second.agent)
    name = "target_critic/q1/output/kernel"
    assert not np.allclose(first.weights()[name], second.weights()[name])


def test_each_step_of_a_window_is_relabelled_before_they_are_summed():
    changes = {"learner": {"name": "d4pg", "n_step": 3}, "replay.start": 200}
    trainer = train(Counter, changes, expert=counting_expert(0.2), until=200)
    agent, state = trainer.agent, trainer.state
    batch, _ = jax.jit(lambda: agent.learner_batch(state, keys_at(0, 0)))()

    streams, length = state.replay.rows.kind.shape
    places = jnp.divmod(jnp.arange(streams * length), length)
    steps = agent.encoding.batch(
        state.scales,
        draw(state.replay.rows, *places, jnp.ones(streams * length)),
        0.8,
        from_expert=False,
    )
    rewards, real = (
        np.asarray(agent.reward.reward(state.reward, steps)),
        np.asarray(steps.weight) > 0,
    )
    for row in np.flatnonzero(batch.weight):
        (first,) = np.flatnonzero(real & (steps.action == batch.action[row])[:, 0])
        count = int(np.cumprod(real[first : first + 3]).sum())
        wanted = rewards[first : first + count] @ 0.8 ** np.arange(count)
        assert batch.reward[row] == pytest.approx(wanted, abs=1e-5)
        assert batch.discount[row] == pytest.approx(0.8**count)


@pytest.mark.slow
@pytest.mark.parametrize("changes", [{"reward": "pwil"}, {"learner": "recurrent_sac"}])
def test_the_program_without_updates_stores_and_acts_as_the_one_with_them(changes):
    def collected(due):
        online = {"observations.normalisation": "online"}
        trainer = probe(
            lambda: Counter(terminate_every=2), online, changes, expert=counting_expert(0.2)
        )
        population, (member,) = trainer.population, trainer.members
        for _ in range(9):
            step = member.envs.step(member.actions, np.ones(len(member.actions), bool))
            member.actions[:] = population.advance(step, member.envs.observations, due)
        return member.state, member.actions

    # No update lies between 1 and 0, but the two differ, which calls for the full program.
    light, full = collected(Due(3, 0, 0, 10)), collected(Due(3, 1, 0, 10))
    assert light[0].replay.cursor.tolist() == [11] * 8
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-6), light, full)
