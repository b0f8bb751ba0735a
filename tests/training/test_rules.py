"""`fast` goes by what it can see of a task, and never by its name."""

import dataclasses

import gymnasium
import numpy as np
import pytest
import yaml

import ail
from ail.cli.main import main
from ail.config.presets import build_config
from ail.config.traits import traits_of
from ail.config.tuned import preset_of
from ail.data.episode import Episode
from ail.envs.bodies import BODIES
from ail.runs.directory import RunDirectory
from ail.runs.sweep import SweepDirectory
from ail.settings.tree import apply, dump
from ail.sweeps.file import read_sweep
from ail.sweeps.launch import propose
from ail.training.setup import Preparer
from tests.helpers import SHORT_RUN, Counter

PREPARER = Preparer()


def ruled(env, *changes, preset="fast"):
    return PREPARER.ruled(build_config(env, preset, changes))


def traits(*episodes):
    box = gymnasium.spaces.Box(-1, 1, episodes[0].shape[1:])
    env = Counter()
    env.observation_space = box
    return traits_of(env, [Episode(observations, None) for observations in episodes])


def wide(seed, last):
    """Ten columns of state, one of zeros, 60 that follow from the state, and `last`."""
    random = np.random.default_rng(seed)
    state = random.normal(size=(200, 10))
    derived = state @ np.random.default_rng(0).normal(size=(10, 60))
    return np.column_stack([state, np.zeros(200), derived, last(random, state)])


@pytest.mark.parametrize("task", BODIES)
def test_a_task_gets_the_same_recipe_under_any_name(task):
    named = ruled(task)
    preparer = Preparer(lambda: ail.make_env(task))
    preparer._load = lambda _: PREPARER._load(build_config(task, "fast"))
    unnamed = preparer.ruled(build_config("robot()", "fast", [{"demos.source": "robot.npz"}]))
    assert dataclasses.replace(unnamed, env=task, demos=named.demos) == named
    assert named.by_rule == ()


def test_many_actions_or_none_shown_change_the_recipe():
    def recipe(task, **changes):
        config = ruled(task, changes)
        learner, rate = config.learner, config.reward.learning_rate
        return learner.discount, learner.n_step, learner.cloning_weight, rate

    assert recipe("humanoid") == (0.97, 3, 5, 3e-4)
    assert recipe("ant") == recipe("ant", demos={"actions": False}) == (0.98, 4, 15, 1e-3)
    assert recipe("hopper", demos={"actions": False}) == (0.99, 4, 15, 1e-3)
    assert recipe("hopper") == (0.98, 4, 3, 1e-3)


@pytest.mark.parametrize(
    ("task", "columns", "floor"),
    [("hopper", None, 0.2), ("halfcheetah", None, 0.3), ("ant", 27, 0.5), ("humanoid", 45, 0.2)],
)
def test_the_observations_of_our_tasks(task, columns, floor):
    encoding = ruled(task).observations
    assert (encoding.columns, encoding.spread_floor) == (columns, floor)


def test_the_more_easily_a_task_terminates_the_more_noise_training_has():
    entropies = [ruled(task).learner.target_entropy for task in BODIES]
    assert dict(zip(BODIES, entropies, strict=True)) == {
        **dict.fromkeys(("hopper", "walker2d", "humanoid"), -0.5),
        **{"ant": -1, "halfcheetah": -2},
    }


@pytest.mark.parametrize(
    ("last", "columns"),
    [
        (lambda random, state: state[:, 0], 10),
        (lambda random, state: random.random(200) < 0.02, 10),  # a rare contact
        (lambda random, state: random.normal(size=200), 72),  # news
        (lambda random, state: np.full(200, state[:, 0].mean()), 72),  # a goal
    ],
)
def test_columns_are_cut_only_where_none_of_them_is_needed(last, columns):
    assert traits(*(wide(seed, last) for seed in range(3))).columns == columns


def test_a_goal_that_the_pose_gives_away_is_kept():
    episodes = [wide(seed, lambda random, state: state[:, 0]) for seed in range(3)]
    for goal, episode in enumerate(episodes):
        episode[:, 1] += 10 * goal
        episode[:, -1] = goal
    assert traits(*episodes).columns == 72


def test_a_narrow_observation_is_kept_whole_and_the_spread_follows_its_units():
    narrow = wide(0, lambda random, state: state[:, 0])[:, :20]
    assert traits(narrow).columns == 20
    assert traits(narrow / 1000).spread == pytest.approx(traits(narrow).spread / 1000)


@pytest.mark.parametrize(
    "change", [{"learner.policy_width": 64}, {"learner": {"policy_width": 64}}], ids=str
)
def test_a_setting_that_is_given_stands_even_at_the_presets_value(change):
    config = ruled("ant", change, {"steps": 45_000, "observations.columns": None})
    assert (config.learner.policy_width, config.learner.critic_width) == (64, 128)
    assert (config.steps, config.observations.columns) == (45_000, None)


def test_the_rules_can_be_turned_off_and_skip_keys_that_a_component_lacks():
    assert ruled("ant", {"by_rule": []}).learner.policy_width == 64
    assert ruled("ant", {"learner": "ppo", "reward": "constant"}).learner.policy_width == 128
    with pytest.raises(ail.InputError, match="unknown by_rule 'seed'"):
        build_config("ant", "fast", [{"by_rule": ["seed"]}])


def test_an_ablation_counts_a_rules_value_as_the_presets(own_modules):
    def trials(task):
        sweep = {"design": "one_at_a_time", "tasks": [task], "seeds": [0]}
        sweep["space"] = {"learner.policy_width": [32, 64]}
        (own_modules / "sweep.yaml").write_text(yaml.dump(sweep))
        found = propose(read_sweep("sweep.yaml", {}), SweepDirectory("out"), dry=True)
        return [trial.drawn.get("learner.policy_width") for trial in found.plan.trials]

    assert trials("hopper") == [None, 32]
    assert trials("walker2d") == [None, 32, 64]


def test_a_tuned_preset_leaves_to_the_rules_what_they_gave():
    change = {"learner.tau": 0.5, "learner.critic_width": 64}
    runs = [dump(PREPARER.resolve(build_config("walker2d", "fast", [change]))[0])]
    preset = preset_of(runs, ["learner.tau"], "fast", "fast", PREPARER.ruled)
    assert preset == {"extends": "fast", **change}


def test_a_warm_start_takes_its_runs_sizes(unbroken):
    config = ruled("hopper", {"start_from": str(unbroken)})
    assert (config.learner.policy_width, config.learner.critic_width) == (16, 16)


def test_a_command_begun_under_the_first_fast_goes_on_with_it(own_modules, capsys):
    (own_modules / "short.yaml").write_text(yaml.dump({"extends": "fast", **SHORT_RUN, "steps": 0}))
    command = ["run", "--env", "walker2d", "--preset", "short.yaml", "--set", "pretrain.steps=0"]
    first = apply(
        build_config("walker2d", "short.yaml", first_recipe=True), {"pretrain.steps": 0, "seed": 0}
    )
    run = RunDirectory("runs/walker2d-short-seed0-abcdef")
    run.path.mkdir(parents=True)
    run.write_config(dump(PREPARER.resolve(first)[0]))

    assert main(command) == 0
    assert "keeps that recipe" in capsys.readouterr().err
    assert (run.read_result().status, run.read_config()["learner"]["n_step"]) == ("finished", 5)
    assert main([*command, "--overwrite", "--out", str(run.path)]) == 0
    assert run.read_config()["learner"]["n_step"] == build_config("ant", "fast").learner.n_step
