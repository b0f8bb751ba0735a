"""`fast` goes by what it can see of a task."""

import dataclasses

import pytest
import yaml

import ail
from ail.config.presets import build_config
from ail.config.tuned import preset_of
from ail.envs.bodies import BODIES
from ail.runs.sweep import SweepDirectory
from ail.settings.tree import dump
from ail.sweeps.file import read_sweep
from ail.sweeps.launch import propose
from ail.training.setup import Preparer

PREPARER = Preparer()


def ruled(env, *changes, preset="fast"):
    return PREPARER.ruled(build_config(env, preset, changes))


@pytest.mark.parametrize("task", BODIES)
def test_a_task_gets_the_same_recipe_under_any_name_but_for_the_columns_it_declares(task):
    named = ruled(task)
    preparer = Preparer(lambda: ail.make_env(task))
    preparer._load = lambda _: PREPARER._load(build_config(task, "fast"))
    unnamed = preparer.ruled(build_config("robot()", "fast", [{"demos.source": "robot.npz"}]))
    assert (unnamed.observations.columns, named.by_rule) == (None, ())
    assert named.observations.columns == {"ant": 27, "humanoid": 45}.get(task)
    declared = {"env": task, "demos": named.demos, "observations": named.observations}
    assert dataclasses.replace(unnamed, **declared) == named


def test_many_actions_or_none_shown_change_the_recipe():
    def recipe(task, **changes):
        config = ruled(task, changes)
        learner, rate = config.learner, config.reward.learning_rate
        return learner.discount, learner.n_step, learner.cloning_weight, rate

    assert recipe("humanoid") == (0.97, 3, 5, 3e-4)
    assert recipe("ant") == recipe("ant", demos={"actions": False}) == (0.98, 4, 15, 1e-3)
    assert recipe("hopper", demos={"actions": False}) == (0.99, 4, 15, 1e-3)
    assert recipe("hopper") == (0.98, 4, 3, 1e-3)


def test_the_more_easily_a_task_terminates_the_more_noise_training_has():
    entropies = [ruled(task).learner.target_entropy for task in BODIES]
    assert dict(zip(BODIES, entropies, strict=True)) == {
        **dict.fromkeys(("hopper", "walker2d", "humanoid"), -0.5),
        **{"ant": -1, "halfcheetah": -2},
    }


@pytest.mark.parametrize(("preset", "bound"), [("fast", 5), ("steer", 6)])
def test_observations_in_their_own_units_are_not_clipped_unless_that_is_asked_for(preset, bound):
    raw = {"observations.normalisation": "none"}
    changes = {}, {"observations.normalisation": "online"}, raw, raw | {"observations.clip": bound}
    clips = [ruled("hopper", change, preset=preset).observations.clip for change in changes]
    assert clips == [bound, bound, None, bound]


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
    config = build_config("walker2d", "fast", [change])
    runs, presets = ({"walker2d": dump(each)} for each in (PREPARER.resolve(config)[0], config))
    assert preset_of(runs, presets, {}, ["fast"]) == {"extends": "fast", **change}
    other = preset_of(runs, presets, {}, ["best"])["tasks"]["walker2d"]
    assert set(other["by_rule"]) == set(config.by_rule)


def test_a_warm_start_takes_its_runs_sizes(unbroken):
    config = ruled("hopper", {"start_from": str(unbroken)})
    assert (config.learner.policy_width, config.learner.critic_width) == (16, 16)
