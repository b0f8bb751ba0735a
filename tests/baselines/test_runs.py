"""The baselines as a user meets them: presets, plug-ins, resumes and stored runs."""

import ast
import inspect
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import ail
from ail import baselines, extend
from ail.benchmark.score import ScoreScale
from ail.config.checks import check
from ail.config.presets import build_config
from ail.config.run import Config
from ail.config.tables import LEARNERS
from ail.data.expert import ExpertData
from ail.demos.sources import ARRAYS
from ail.rewards.fixed import NoReward
from ail.settings.tree import apply
from ail.training.setup import Preparer
from ail.training.trainer import Trainer
from tests.training.probes import advance

NAMES = ["iq_learn", "ls_iq", "csil"]
TINY = {
    "steps": 120,
    "envs": 4,
    "replay": {"start": 40, "batch_size": 8, "ratio": 4},
    "learner": {"policy_width": 8, "critic_width": 8, "policy_depth": 1, "critic_depth": 1},
}
SMALLER = {
    "ls_iq": {"learner.policy_start": 8},
    # The host pretrains in chunks of 500 steps, so its first stops inside the critic's phase.
    "csil": {"learner.frequencies": 4, "pretrain": {"steps": 540, "batch_size": 8}},
} | {name: {"learner": {"unroll": 4, "epochs": 1, "minibatches": 1}} for name in ("amp", "gaifo")}


@pytest.mark.parametrize(
    "path", sorted(Path(baselines.__file__).parent.glob("[a-z]*.py")), ids=lambda p: p.stem
)
def test_a_baseline_takes_nothing_from_ail_but_the_names_that_extend_offers(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            assert {alias.name.partition(".")[0] for alias in node.names} <= {"dataclasses", "jax"}
        elif isinstance(node, ast.ImportFrom) and node.module != "typing":
            assert node.module == "ail.extend"
            assert {alias.name for alias in node.names} <= set(extend.__all__)
        elif isinstance(node, ast.Attribute) and node.attr.startswith("_"):
            assert node.attr in ("_replace", "_asdict") or f"def {node.attr}(" in path.read_text()


@pytest.mark.slow
@pytest.mark.parametrize("preset", [*NAMES, "wail", "amp", "gaifo"])
def test_a_method_resumes_exactly(preset, tmp_path):
    config = build_config("hopper", preset, [TINY, SMALLER.get(preset, {})])
    expert = ExpertData.of([(ail.load_demos("bundled", env="hopper")[0], range(50))])
    first, second = (Trainer([config], config.env_maker(), [expert]) for _ in range(2))
    if first.pretraining:
        first.pretrain()
        second.members[0].restore(first.members[0].snapshot())
    second_half = Trainer([config], config.env_maker(), [expert])
    second_half.members[0].restore(advance(second, 80).snapshot())
    unbroken = advance(first)
    jax.tree.map(np.testing.assert_array_equal, advance(second_half).weights(), unbroken.weights())

    policy, seen = unbroken.policy(ScoreScale()), np.ones(11)
    policy.save(tmp_path / "policy.npz")
    np.testing.assert_array_equal(ail.load_policy(tmp_path)(seen), policy(seen))


@pytest.mark.slow
def test_csil_copied_into_a_users_module_trains_alike_and_opens(own_modules):
    shutil.copy(inspect.getfile(LEARNERS["csil"]), own_modules / "idea.py")
    settings = TINY | SMALLER["csil"] | {"eval": {"episodes": 1, "every": 120}}
    settings["kernels"] = "xla"  # a plug-in's keys are XLA's, whose fusions round differently
    mine = {"learner.name": "idea:CSIL", "reward": "idea:CoherentReward"}
    shipped, copied = (
        ail.run("hopper", "csil", settings=settings | changes).directory for changes in ({}, mine)
    )
    jax.tree.map(np.testing.assert_array_equal, *map(ail.load_weights, (shipped, copied)))

    episode = ail.load_demos(env="hopper")[0]
    rows = episode.observations[:-1], episode.actions
    for run in shipped, copied:
        assert ail.load_policy(run)(rows[0]).shape == (1000, 3)
        assert ail.load_network(run, "critic")(*rows).shape == (1000,)
    reward = ail.load_reward(shipped)
    assert reward(*rows, rows[0]).sum() > reward(rows[0], -rows[1], rows[0]).sum()

    warm = ail.run("hopper", "csil", settings=settings | {"start_from": shipped, "steps": 0})
    jax.tree.map(np.testing.assert_array_equal, *map(ail.load_weights, (shipped, warm.directory)))


def test_a_learner_that_needs_no_reward_gets_none_and_is_not_labelled_with_one(caplog):
    config = Preparer()(build_config("hopper", "fast", [{"learner": "iq_learn"}])).config
    assert (config.method, config.reward) == ("fast+iq_learn", NoReward())
    assert "reward has no effect, since learner is iq_learn" in caplog.text


@pytest.mark.parametrize(
    ("preset", "changes", "message"),
    [
        ("best", {"learner": "ls_iq"}, "ls_iq learns from the expert's rows"),
        ("iq_learn", {"learner": "sac"}, "sac needs a reward source"),
        ("iq_learn", {"demos.source": None}, "demonstrations are needed"),
        ("csil", {"learner": "td3"}, "td3's deterministic policy"),
        ("csil", {"learner": "recurrent_sac"}, "recurrent_sac's has memory"),
    ],
)
def test_parts_that_do_not_fit_are_refused(preset, changes, message):
    with pytest.raises(ail.InputError, match=message):
        check(build_config("hopper", preset, [changes]))


@pytest.mark.parametrize("preset", [*NAMES, "wail", "amp", "gaifo"])
def test_only_the_methods_on_states_take_demonstrations_without_actions(preset):
    states = ail.Episode(ail.load_demos(env="hopper")[0].observations, None, None, False)
    config = build_config("hopper", preset, [{"demos.source": ARRAYS, "demos.expert_return": 1}])
    if preset in ("amp", "gaifo"):
        assert Preparer(arrays=[states]).resolve(config)[0].reward == config.reward
    else:
        with pytest.raises(ail.InputError, match="has no actions"):
            Preparer(arrays=[states]).resolve(config)


def test_the_critics_pretraining_is_idle_without_pretraining(caplog):
    changes = {"learner": {"name": "csil", "critic_pretraining_rate": 1}}
    check(apply(Config(), changes | {"replay.policy_per_expert": 1}))
    assert caplog.messages[0].startswith("learner.critic_pretraining_rate has no effect")
