"""Exported policies, played from the file alone."""

import dataclasses
import json
import subprocess
import sys
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import onnx
import onnxruntime
import pytest

import ail
from ail.benchmark.score import ScoreScale
from ail.cli.main import main
from ail.config.presets import build_config
from ail.data.actions import DiscreteCodec
from ail.data.units import Origin
from ail.export import primitives
from ail.export.policy import check, to_onnx
from ail.extend import CustomPolicy, component
from ail.networks.mlp import MLP
from ail.networks.policies import CategoricalPolicy
from ail.settings.files import shipped
from ail.training.setup import Preparer, trainer_of
from tests.test_docs import blocks


def assert_agrees(policy, observations):
    """`observations` is shaped [step, batch, ...]. Return the file's actions."""
    onnx.checker.check_model(model := to_onnx(policy), full_check=True)
    check(policy, model.SerializeToString())
    session, batch = onnxruntime.InferenceSession(model.SerializeToString()), len(observations[0])
    initial = json.loads(session.get_modelmeta().custom_metadata_map["initial_state"])
    theirs = {name: np.array([x["value"]] * batch, x["dtype"]) for name, x in initial.items()}
    ours, actions = policy.initial_state(batch), []
    for observation in observations:
        wanted, ours = policy.step(observation, ours)
        inputs = {"observation": observation, **theirs}
        action, *later = session.run(["action", *(f"next_{name}" for name in theirs)], inputs)
        theirs = dict(zip(theirs, later, strict=True))
        np.testing.assert_allclose(action, wanted, 0, 1e-4, strict=True)
        actions.append(action)
    return np.array(actions)


@pytest.fixture(scope="module")
def shown():
    episodes = ail.load_demos(env="hopper")[:3]
    return np.stack([episode.observations[:40] for episode in episodes], 1, dtype=np.float32)


@pytest.fixture(scope="module")
def policy(unbroken):
    return ail.load_policy(unbroken)


class Chunk(NamedTuple):
    actions: jax.Array
    played: jax.Array
    noise: jax.Array


@component
class Chunked(CustomPolicy):
    """Every four steps it carries five noisy chunks along a flow, and plays the most central."""

    flow = MLP(2, 16, 12, "swish", layer_norm=True)

    def init(self, key, observation):
        return self.flow.init(key, jnp.zeros(observation.shape[-1] + 12 + 1))["params"]

    def initial_state(self, observation):
        batch = observation.shape[:-1]
        noise = jnp.full((*batch, 2), 0.3)
        return Chunk(jnp.zeros((*batch, 4, 3)), jnp.zeros(batch, jnp.int32), noise)

    def select_action(self, params, state, observation, key):
        due = state.played % 4 == 0
        seen = jnp.broadcast_to(observation[:, None], (len(due), 5, observation.shape[-1]))

        def euler(step, x):
            inputs = jnp.concatenate([seen, x, jnp.full((*x.shape[:-1], 1), step / 3)], -1)
            return x + self.flow.apply({"params": params}, inputs) / 3

        def plan():
            phase = jnp.arange(60).reshape(5, 12) * state.noise[:, :1, None]
            x = jax.lax.fori_loop(0, 3, euler, jnp.sin(phase) * jnp.cos(state.noise[:, 1:, None]))
            best = ((x - x.mean(1, keepdims=True)) ** 2).sum(-1).argmin(1)
            chunk = jnp.take_along_axis(x, best[:, None, None], 1).reshape(-1, 4, 3)
            return jnp.where(due[:, None, None], chunk, state.actions)

        chunk = jax.lax.cond(due.any(), plan, lambda: state.actions)
        noise = state.noise + jnp.array([0.618, 0.414])
        noise = jnp.stack([noise[:, 0] % 1, noise[:, 1] - jnp.floor(noise[:, 1])], -1)
        return jnp.tanh(chunk[:, 0]), Chunk(jnp.roll(chunk, -1, 1), state.played + 1, noise)


def test_a_policy_that_plans_chunks(policy, shown):
    params = Chunked().init(jax.random.key(0), np.zeros(12))
    actions = assert_agrees(dataclasses.replace(policy, network=Chunked(), params=params), shown)
    assert actions.std(0).min() > 0.1


def untrained(config, folder, prepare):
    """Return a run's first policy as it is stored, with no weight left at zero."""
    policy = trainer_of([prepare(config)]).members[0].policy(ScoreScale())
    generator = np.random.default_rng(0)
    params = jax.tree.map(
        lambda x: x + generator.normal(0, 0.03, x.shape).astype(x.dtype), policy.params
    )
    dataclasses.replace(policy, params=params).save(folder / "policy.npz")
    return ail.load_policy(folder / "policy.npz")


@pytest.mark.parametrize(("shape", "starts", "counts"), [((), (-5,), (3,)), ((2,), (7, 0), (2, 3))])
def test_discrete_actions_are_integers_from_their_start(shape, starts, counts, policy, shown):
    codec = DiscreteCodec(shape=shape, starts=starts, counts=counts)
    network = CategoricalPolicy(counts, 1, 8, "tanh")
    changed = dataclasses.replace(
        policy,
        network=network,
        origin=Origin(),
        params=network.init(jax.random.key(0), np.zeros(12)),
        scales=policy.scales._replace(actions=codec),
    )
    actions = assert_agrees(changed, 3 * shown)
    assert (actions.shape, actions.dtype) == ((40, 3, *shape), np.int64)
    first = set(actions.reshape(120, -1)[:, 0] - starts[0])
    assert len(first) > 1
    assert first <= set(range(counts[0]))


@pytest.mark.slow
def test_a_tabular_task(tmp_path, prepare):
    policy = untrained(build_config("FrozenLake-v1", "expert", [{"steps": 0}]), tmp_path, prepare)
    assert len(set(assert_agrees(policy, np.float32([range(16)]))[0])) > 1


def test_columns_far_from_zero_stay_in_float64(policy, shown):
    origin = Origin(np.arange(11) * 1e9, np.array([0, 7e8, 0]))
    far = assert_agrees(dataclasses.replace(policy, origin=origin), shown + origin.observation)
    np.testing.assert_allclose(far - origin.action, policy(shown), atol=1e-4)


@pytest.mark.parametrize(
    ("parts", "shape"), [({"": (11, 1)}, (11, 1)), ({"a": (2, 3), "b": (5,)}, (11,))]
)
def test_a_matrix_keeps_its_shape_and_a_dictionary_is_joined(parts, shape, policy, shown):
    found = assert_agrees(dataclasses.replace(policy, parts=parts), shown.reshape(40, 3, *shape))
    np.testing.assert_allclose(found, policy(shown), atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("preset", list(shipped("preset")))
def test_every_preset_exports(preset, shown, tmp_path, prepare):
    changes = {"steps": 0, "envs": 1} | ({"reward": "task"} if preset == "frozen" else {})
    policy = untrained(build_config("hopper", preset, [changes]), tmp_path, prepare)
    assert assert_agrees(policy, shown).std(0).min() > 0


@pytest.fixture(scope="module")
def prepare():
    return Preparer()


def test_the_page_plays_an_episode_as_the_policy_does(finished, policy, own_modules, capsys):
    assert main(["export", str(finished), "--out", "policy.onnx"]) == 0
    assert "which takes observation and gives action" in capsys.readouterr().out
    exec("".join(blocks("export.md", "python")), names := {})
    env = ail.make_env("hopper")
    observation, total, ended = env.reset(seed=3)[0], 0, False
    while not ended:
        observation, reward, *ends, _ = env.step(policy(observation))
        total, ended = total + reward, any(ends)
    for hopper in env, names["Hopper"]():
        assert names["play"](hopper, 3) == pytest.approx(total, rel=1e-3)


@pytest.mark.slow
def test_the_page_plays_a_recurrent_policy_without_jax(own_modules):
    settings = {"steps": 0, "pretrain.steps": 0, "eval.episodes": 1}
    run = ail.run("Pendulum-v1", "recurrent", demos=_pendulum(), settings=settings).directory
    assert main(["export", str(run), "--out", "policy.onnx"]) == 0
    script = "import sys; sys.modules.update(jax=None, ail=None); import gymnasium\n"
    script += blocks("export.md", "python")[0]
    script += "print(len(initial), play(gymnasium.make('Pendulum-v1'), 0))"
    states, total = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert int(states) == 2
    assert -2000 < float(total) < -100


def _pendulum():
    env, generator = ail.make_env("Pendulum-v1"), np.random.default_rng(0)
    actions = generator.uniform(-2, 2, (200, 1))
    observations = [env.reset(seed=0)[0], *(env.step(action)[0] for action in actions)]
    return [ail.Episode(np.array(observations), actions, None, False)]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda g, e, x: g("Mul", g("Tanh", x), np.float32(0.999)), "differ from the policy's"),
        (lambda g, e, x: g("Sqrt", g("Neg", g("Abs", x))), "differ from the policy's by up to nan"),
        (lambda g, e, x: g("Nonesuch", x), "onnxruntime cannot run it"),
    ],
)
def test_a_file_that_fails_the_check_is_not_written(rule, message, finished, monkeypatch, capsys):
    (finished / "policy.onnx").write_text("an earlier one")
    monkeypatch.setitem(primitives.RULES, "tanh", rule)
    assert main(["export", str(finished)]) == 2
    assert message in capsys.readouterr().err
    assert (finished / "policy.onnx").read_text() == "an earlier one"


@pytest.mark.parametrize("out", ["policy.npz", "absent/policy.onnx"])
def test_another_kind_of_file_or_a_missing_folder_is_refused(out, finished, capsys):
    assert main(["export", str(finished), "--out", str(finished / out)]) == 2
    assert "--out must be an .onnx file in a folder that exists" in capsys.readouterr().err


def test_the_extra_is_named(unbroken, monkeypatch, capsys):
    monkeypatch.delitem(sys.modules, "ail.export.policy")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert main(["export", str(unbroken)]) == 2
    assert "needs the export extra" in capsys.readouterr().err
