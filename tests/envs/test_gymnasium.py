"""Environments that are not ours."""

import functools
import itertools
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import ail
from ail.cli.main import main
from ail.config.presets import build_config
from ail.data.rows import NOTHING, STEP
from ail.runs.directory import RunDirectory
from ail.settings.keywords import Keywords
from ail.sweeps.file import read_sweep
from ail.sweeps.trials import Design
from ail.training.setup import Preparer
from tests.helpers import SHORT_RUN, outcome
from tests.training.probes import TRUE_REWARD, advance, probe

TINY = SHORT_RUN | {"steps": 400, "pretrain.steps": 5, "checkpoint.every": 130}
BOX = spaces.Box(-1, 1, (2,))


class Drift(gymnasium.Env):
    """A dictionary of observations, a matrix of actions, and no time limit."""

    observation_space = spaces.Dict({"at": spaces.Box(-99, 99, (2, 1)), "side": spaces.Discrete(2)})

    def __init__(self, low=0.0, high=4.0, noise=None):
        self.action_space, self.noise = spaces.Box(low, high, (2, 1)), noise

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = self.np_random.normal(size=(2, 1))
        return {"side": 1, "at": self.at}, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.at += action / 10 + (next(self.noise) if self.noise else 0)
        info = {"is_success": self.at[0, 0] > 0}
        return {"side": 1, "at": self.at}, action.sum(), False, False, info


def shown(*, actions=True):
    at = np.random.default_rng(0).normal(size=(8, 2, 1))
    episode = {"observations": {"side": np.ones(8), "at": at}}
    return [episode | ({"actions": np.full((7, 2, 1), 3.0)} if actions else {})]


@pytest.mark.slow
def test_a_factory_and_arrays_train_and_the_policy_takes_raw_observations(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = TINY | {"demos.expert_return": 56}
    result = ail.run(Drift, demos=shown(), env_kwargs={"high": 4}, settings=settings)
    assert result.random_return == pytest.approx(28, abs=1.5)
    assert result.final_score == pytest.approx((result.final_return - 28) / 28, abs=0.06)
    assert result.final_success_at_end == result.final_success in (0, 0.5, 1)
    assert RunDirectory(result.directory).read_config()["time_limit"] == 7

    policy, raw = ail.load_policy(result.directory), Drift().reset(seed=0)[0]
    flat = ail.make_env(Drift).reset(seed=0)[0]
    assert flat.tolist() == [*raw["at"].ravel(), 1]
    assert Drift().action_space.contains(policy(raw))
    assert (policy(raw) == policy(flat)).all()
    assert policy({"at": raw["at"][None], "side": [1]}).shape == (1, 2, 1)
    assert main(["eval", str(result.directory)]) == 2

    again = ail.run(Drift, demos=shown(), env_kwargs={"high": 4}, settings=settings)
    assert again.directory != result.directory


def test_a_module_id_runs_resumes_exactly_and_is_played_again(own_modules, monkeypatch, capsys):
    (own_modules / "mine.py").write_text(
        "import gymnasium\nfrom tests.envs.test_gymnasium import Drift\n"
        "gymnasium.register('me/Drift-v0', Drift, max_episode_steps=7)"
    )
    monkeypatch.setattr(gymnasium.envs.registration, "registry", dict(gymnasium.registry))
    np.savez("demos.npz", obs=ail.load_demos(shown())[0].observations)
    settings = TINY | {"reward.inputs": "ss", "env_kwargs.low": 1}
    flags = [f"--set={key}={value}" for key, value in settings.items()]
    command = ["run", "--env", "mine:me/Drift-v0", "--demos", "demos.npz", *flags]
    assert main(command) == 0
    said = capsys.readouterr().err
    assert "turned off: pretrain.steps." in said
    assert "score is left empty" in said
    (whole,) = (own_modules / "runs").glob("mine_me_Drift-v0-fast-seed0-*")

    with monkeypatch.context() as patch:
        patch.setattr("ail.training.recorder.Recorder.finish", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            main([*command, "--out", "broken"])
    assert main([*command, "--out", "broken"]) == 0
    assert outcome(own_modules / "broken") == outcome(whole)
    assert main(["eval", "broken", "--episodes", "2"]) == 0
    assert "% at the end" in capsys.readouterr().out
    assert ail.load_policy("broken").make_env().action_space.low.tolist() == [1, 1]
    assert main(["demos", "record", "broken", "--episodes", "2", "--out", "more"]) == 0
    assert len(ail.load_demos("more")) == 2


def test_episodes_that_cannot_be_replayed_are_cut_and_never_joined(caplog):
    config = build_config("Drift()", "fast", [{"time_limit": 50}])
    make_env = config.env_maker(functools.partial(Drift, noise=itertools.count()))
    member = advance(probe(make_env, TRUE_REWARD, {"envs": 1}), 3)
    before = np.array(member.state.replay.rows.observation[0, :4])
    resumed = probe(make_env, TRUE_REWARD, {"envs": 1})
    resumed.members[0].restore(member.snapshot())
    rows = advance(resumed, 5).state.replay.rows
    assert rows.kind[0, :7].tolist() == [STEP] * 3 + [NOTHING] + [STEP] * 2 + [NOTHING]
    np.testing.assert_array_equal(rows.observation[0, :4], before)
    assert "start afresh" in caplog.text


def prepared(factory, arrays, **settings):
    config = build_config("f()", "fast", [{"demos.source": "<arrays>", **settings}])
    return Preparer(factory, arrays)(config)


def test_missing_action_bounds_come_from_the_demonstrations():
    factory = functools.partial(Drift, low=-1, high=np.inf)
    setup = prepared(factory, shown())
    taken = np.concatenate([episode.actions for episode, _ in setup.chosen]).clip(-1)
    assert setup.units.actions.low.tolist() == [-1, -1]
    assert setup.units.actions.high == pytest.approx(taken.max(0) + 0.05 * np.ptp(taken, axis=0))
    with pytest.raises(ail.InputError, match="Set action_limit"):
        prepared(factory, shown(actions=False))


class OldGym(Drift):
    def step(self, action):
        return super().step(action)[:4]


def having(**attributes):
    env = Drift()
    vars(env).update(attributes)
    return env


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (lambda: having(action_space=spaces.Box(0, 3, (1,), int)), "has integer Box actions"),
        ("Pendulm-v1", "unknown environment 'Pendulm-v1'.*Pendulum"),
        ("nowhere:Thing-v0", "there is no module nowhere"),
        ("Pendulum", "no bundled demonstrations for Pendulum-v1. Give --demos PATH"),
        ("Door", "Give --demos official, official-human or a path"),
        (lambda: having(observation_space=spaces.Box(0, 255, (64, 64, 3), np.uint8)), "images"),
        (lambda: having(observation_space=spaces.Text(5)), "has Text observations"),
        (lambda: having(observation_space=BOX), "observation of 3 values"),
        (lambda: having(action_space=spaces.Dict({"a": BOX})), "has Dict actions"),
        (OldGym, "old Gym interface: its step returns 4"),
        (lambda: having(reset=lambda: np.zeros(3)), "old Gym interface: its reset takes no seed"),
        (functools.cache(Drift), "returns one environment twice"),
        (lambda: gymnasium.vector.SyncVectorEnv([Drift]), "is a vector of environments"),
        (Drift(), "a function that makes a new one"),
    ],
)
def test_an_environment_that_cannot_be_used_is_refused_by_name(env, message, tmp_path):
    with pytest.raises(ail.InputError, match=message):
        ail.run(env, out=tmp_path / "run")
    assert not any(tmp_path.iterdir())


def test_a_method_that_needs_actions_is_refused_without():
    with pytest.raises(ail.InputError, match=r"has no actions.* reward\.inputs=ss"):
        prepared(Drift, shown(actions=False), **{"reward.inputs": "sa"})


def test_keyword_arguments_keep_their_types():
    values = {"a": "1", "b": 1, "c": 1.0, "d": [None, "None", "none", True], "e": {"f": '"x"'}}
    held = Keywords.of(values, "k")
    assert Keywords().updated(held.dump(), "k") == held
    typed = build_config("Pendulum-v1", "fast", [{"env_kwargs.g": "1e1", "env_kwargs.n": "2"}])
    assert repr(typed.env_kwargs.values()) == "{'g': 10.0, 'n': 2}"
    changes = {"env_kwargs.w.a": "off", "env_kwargs.w.b": ["-.inf", "none"]}
    found = build_config("Pendulum-v1", "fast", [changes]).env_kwargs.values()
    assert found == {"w": {"a": False, "b": [-np.inf, None]}}


def test_a_sweep_gives_each_run_its_keyword_arguments(own_modules):
    (own_modules / "a.yaml").write_text(
        "tasks: [Pendulum-v1]\nsettings: {env_kwargs: {a: [1]}}\nspace: {env_kwargs.g: [5, 1.0]}"
    )
    design = Design(read_sweep("a.yaml", {}), lambda config: config)
    found = [config.env_kwargs.text for config in design.check(design.trials(None), lambda _: None)]
    assert found == ['{"a": [1], "g": 5}', '{"a": [1], "g": 1.0}']


def test_a_gymnasium_version_takes_the_settings_of_our_task():
    assert build_config("Ant-v4", "fast").learner == build_config("ant", "fast").learner


def test_adroit_plays_as_long_as_its_demonstrations(samples, monkeypatch):
    monkeypatch.setattr("ail.demos.checks.scale.RANDOM_EPISODES", 2)
    setup = Preparer()(build_config("door", "fast", [{"demos.source": samples / "minari"}]))
    assert setup.make_env().time_limit == 300
    assert setup.score_scale.expert_return == pytest.approx(802.81, abs=0.01)
    sizes = [ail.make_env(name).action_space.shape for name in ("hammer", "pen")]
    assert sizes == [(26,), (24,)]


def test_adroit_without_its_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium_robotics", None)
    with pytest.raises(ail.InputError, match=r"needs the adroit extra"):
        ail.make_env("door")
