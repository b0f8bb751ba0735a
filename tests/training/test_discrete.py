"""Discrete actions, from an environment's spaces to a stored policy."""

import functools

import gymnasium
import jax
import numpy as np
import pytest
from gymnasium import spaces

import ail
from ail.acme import Actor, make_environment
from ail.benchmark.score import ScoreScale
from ail.cli.main import main
from ail.config.presets import build_config
from ail.config.rules import follow_rules
from ail.config.traits import Traits
from ail.demos.checks.scale import measure_scale
from ail.demos.loading import check_demos
from ail.envs.maker import EnvMaker
from ail.extend import SAC, TwinCritic, component
from ail.training.evaluation import play, record_spoilt
from ail.training.setup import Preparer, trainer_of
from tests.training.probes import advance

SPACES = {
    "from_minus_one": spaces.Discrete(3, start=-1),
    "far": spaces.Discrete(3, start=100_000),
    "grid": spaces.MultiDiscrete([[2, 3], [1, 4]], start=[[0, -1], [5, 2]]),
    "switches": spaces.MultiBinary(2),
}
TINY = {
    "steps": 120,
    "envs": 2,
    "replay": {"start": 20, "batch_size": 8, "ratio": 4},
    "pretrain": {"steps": 100, "learning_rate": 0.01},
    "learner": {"policy_width": 16, "critic_width": 8},
    "eval": {"episodes": 2, "every": 120},
}


class Dials(gymnasium.Env):
    """Pays for the highest action on odd steps, and for the lowest on even ones."""

    observation_space = spaces.Box(-9, 9, (2,))

    def __init__(self, kind="from_minus_one"):
        self.action_space = space = SPACES[kind]
        low = getattr(space, "start", np.zeros(2, np.int8))
        self.best = low, low + (1 if kind == "switches" else getattr(space, "nvec", 3) - 1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 0
        return self.seen(), {}

    def seen(self):
        return np.float32([self.count % 2, self.np_random.uniform()])

    def step(self, action):
        assert self.action_space.contains(action)
        assert action.dtype.kind == "i"
        assert np.isscalar(action) == isinstance(self.action_space, spaces.Discrete)
        reward = float(np.array_equal(action, self.best[self.count % 2]))
        self.count += 1
        return self.seen(), reward, False, self.count == 6, {}


def shown(kind="from_minus_one"):
    env, episodes = Dials(kind), []
    for seed in range(3):
        first, actions = env.reset(seed=seed)[0], [env.best[step % 2] for step in range(6)]
        seen = [first, *(env.step(action)[0] for action in actions)]
        episodes.append({"observations": seen, "actions": actions, "rewards": np.ones(6)})
    return episodes


def setups(preset, *changes, kind="grid"):
    given = {"demos.source": "<arrays>", "env_kwargs.kind": kind, "protocol": None}
    prepare = Preparer(Dials, shown(kind))
    return [prepare(build_config("f()", preset, [given, TINY, change])) for change in changes]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["far", "grid"])
def test_a_stored_policy_gives_integers_that_the_task_takes(kind, tmp_path):
    make_env = functools.partial(Dials, kind)
    result = ail.run(make_env, demos=shown(kind), settings=TINY, out=tmp_path)
    assert (result.final_return, result.final_score) == (6, 1)
    policy, env = ail.load_policy(tmp_path), make_env()
    seen = env.reset(seed=0)[0]
    assert env.step(policy(seen))[1] == 1
    assert env.action_space.contains(policy(seen, jax.random.key(0)))
    rows = np.float32([[0, 0.5], [1, 0.5]])
    np.testing.assert_array_equal(actions := policy(rows), env.best)
    np.testing.assert_array_equal(ail.load_network(tmp_path, "policy")(rows), env.best)
    assert ail.load_network(tmp_path, "critic")(rows, actions).shape == (2, 2)
    assert np.isfinite(ail.load_reward(tmp_path)(rows, actions, rows)).all()
    with pytest.raises(ail.InputError, match="has discrete actions with"):
        ail.load_reward(tmp_path)(rows, actions + 1, rows)
    for action in "sample", "mean":
        (run,) = play(policy, lambda: ail.make_env(make_env), [0], 0, action)
        assert run.total_reward >= 4
    dm = make_environment(make_env, 0)
    dm.action_spec().validate(action := Actor(policy).select_action(dm.reset().observation))
    assert dm.step(action).reward == 1
    with pytest.raises(ail.InputError, match="the run to take weights from"):
        ail.run(Dials, demos=shown(), settings=TINY | {"start_from": str(tmp_path)})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "change"),
    [
        ("fast", {"demos.actions": False}),
        ("fast", {"reward.logit_shift": True}),
        ("gail", {"learner": {"unroll": 2, "epochs": 1, "minibatches": 2}}),
        ("recurrent", {"learner": {"cell_size": 2, "sequence": 2, "burn_in": 1}}),
        *((preset, {}) for preset in ("iq_learn", "ls_iq", "pwil", "sqil")),
        ("expert", {"demos.source": None, "pretrain.steps": 0, "replay.start": 90}),
    ],
    ids=str,
)
def test_a_method_resumes_exactly(preset, change, tmp_path):
    ready = setups(preset, change | {"time_limit": 6})
    whole, resumed = trainer_of(ready), trainer_of(ready)
    resumed.members[0].restore(advance(whole, 64).snapshot())
    member = advance(whole)
    jax.tree.map(np.testing.assert_array_equal, advance(resumed).weights(), member.weights())
    member.policy(ScoreScale()).save(tmp_path / "policy.npz")
    policy = ail.load_policy(tmp_path)
    assert SPACES["grid"].contains(policy.step(np.ones(2), policy.initial_state())[0])


@pytest.mark.slow
def test_a_member_of_a_population_matches_the_same_run_alone():
    ready = setups("fast", {}, {"seed": 1, "learner.target_entropy": 0.1})
    advance(together := trainer_of(ready))
    found, alone = together.members[1].weights(), advance(trainer_of(ready[1:])).weights()
    jax.tree.map(functools.partial(np.testing.assert_allclose, atol=1e-3), found, alone)


@pytest.mark.slow
def test_an_expert_is_recorded_converted_and_cloned_on_numbered_states(own_modules, capsys):
    task = ["--env", "FrozenLake-v1", "--set", "env_kwargs.is_slippery=false"]
    small = ["--set", "replay.start=3000", "--set", "learner.initial_temperature=0.01"]
    assert main(["expert", *task, *small, "--steps", "9000", "--out", "expert"]) == 0
    assert main(["demos", "record", "expert", "--episodes", "10", "--out", "shown"]) == 0
    assert main(["demos", "convert", "shown", "shown.csv"]) == 0
    actions = ail.load_demos("shown.csv")[0].actions
    assert (actions.dtype, actions.ndim) == (np.int64, 1)
    assert main(["demos", "check", "shown.csv", *task]) == 0
    assert main(["run", *task, "--demos", "shown.csv", "--preset", "bc", "--out", "clone"]) == 0
    assert ail.load_weights("clone")["policy/hidden_0/kernel"].shape[0] == 16 + 1
    capsys.readouterr()
    assert main(["eval", "clone", "--episodes", "2"]) == 0
    assert "(return 1" in capsys.readouterr().out
    assert len(record_spoilt(ail.load_policy("clone"), 3, 0)) == 3


@component
class OwnCritic(SAC):
    @property
    def critic(self):
        return TwinCritic(*self.critic_shape)


@pytest.mark.parametrize(
    ("key", "name"),
    [("learner", name) for name in ("td3", "d4pg", "csil", OwnCritic)] + [("reward", "coherent")],
)
def test_what_needs_continuous_actions_is_refused_by_name(key, name, tmp_path):
    said = f"has discrete actions, and the {key} .*{getattr(name, '__name__', name)} needs"
    with pytest.raises(ail.InputError, match=said):
        ail.run(Dials, demos=shown(), settings={key: name}, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("action", [2, 0.5])
def test_demonstrations_with_an_action_that_the_task_lacks_are_refused(action):
    episodes = shown()
    for episode in episodes:
        episode["actions"] = np.float32(episode["actions"])
    assert "problem" not in [found.level for found in check_demos(episodes, EnvMaker.of(Dials))]
    episodes[1]["actions"][3] = action
    with pytest.raises(ail.InputError, match=f"the action {action} in episode 1, but .*start=-1"):
        ail.load_demos(episodes, env=Dials)


@pytest.mark.parametrize("kind", SPACES)
def test_an_environment_keeps_its_space_also_through_dm_env_and_takes_no_fractions(kind):
    env = ail.make_env(Dials, kind=kind)
    assert env.action_space == SPACES[kind]
    again = ail.make_env(lambda: make_environment(Dials, kind=kind))
    again.reset(seed=0)
    assert again.step(env.unwrapped.best[0])[1] == 1
    assert kind == "switches" or again.action_space == SPACES[kind]
    with pytest.raises(ail.InputError, match="Give integers"):
        again.step(env.unwrapped.best[0] + 0.5)


def test_the_random_policy_of_a_score_takes_each_action_equally_often():
    scale = measure_scale(EnvMaker.of(Dials), ail.load_demos(shown(), env=Dials))
    assert tuple(scale) == (pytest.approx(6 / 3, abs=0.4), 6)


@pytest.mark.slow
def test_every_other_environment_of_an_expert_holds_its_actions_until_learning_begins():
    change = {"demos.source": None, "pretrain.steps": 0, "replay.start": 90, "time_limit": 6}
    trainer, taken = trainer_of(setups("expert", change)), []
    while trainer.step < 88:
        trainer.advance()
        taken.append(trainer.actions[0].copy())
    holding, fresh = (np.diff(taken, axis=0) != 0).any(2).sum(0)
    assert holding < 10 < 30 < fresh


def test_stable_baselines_cartpole_fits_unless_its_actions_are_swapped(samples):
    maker = EnvMaker.of("CartPole-v1")
    episodes = ail.load_demos(samples / "npz/stable_baselines_cartpole.npz")[:5]
    assert ("physics", "ok") in [found[:2] for found in check_demos(episodes, maker)]
    swapped = [{"observations": e.observations, "actions": 1 - e.actions} for e in episodes]
    assert ("physics", "problem") in [found[:2] for found in check_demos(swapped, maker)]


def test_the_rules_suit_fast_and_the_expert_to_discrete_actions_alone():
    assert Preparer().ruled(build_config("CartPole-v1", "expert")).steps == 200_000
    plain = build_config("Pendulum-v1", "expert", [{"by_rule": []}])
    assert Preparer().ruled(build_config("Pendulum-v1", "expert")) == plain
    ending = Traits(1, None, np.ones(4), np.ones(4), terminates=True, falls=True, nvec=(2,))
    assert follow_rules(build_config("f()", "fast"), ending).learner.target_entropy == -2
