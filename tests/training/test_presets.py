import dataclasses
from types import SimpleNamespace

import pytest

import ail
from ail.config.checks import check
from ail.config.presets import build_config
from ail.config.resolve import resolve
from ail.config.run import Config
from ail.envs.bodies import BODIES
from ail.rewards.fixed import ConstantReward
from ail.rewards.functions import AIRL
from ail.rewards.regularisers import SpectralNorm
from ail.settings.files import shipped
from ail.settings.tree import apply, dump
from ail.training.setup import Preparer
from tests.helpers import make_episode


def from_file(tmp_path, content, env="hopper"):
    (tmp_path / "mine.yaml").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    return build_config(env, str(tmp_path / "mine.yaml"))


@pytest.mark.parametrize("env", BODIES)
@pytest.mark.parametrize("preset", list(shipped("preset")))
def test_every_preset_is_sound_and_survives_being_written_out(preset, env, caplog):
    config = build_config(env, preset, [{"reward.frozen": "RUN"}] if preset == "frozen" else [])
    check(config)
    assert not caplog.text
    assert (config.env, config.method) == (env, preset)
    assert apply(Config(), dump(config)) == config


def test_best_is_the_studys():
    best = build_config("hopper", "best")
    sac, reward, replay = best.learner, best.reward, best.replay
    assert (sac.policy_depth, sac.policy_width, sac.critic_depth, sac.critic_width) == (2, 256) * 2
    assert (sac.discount, sac.target_entropy, sac.learning_rate, sac.tau) == (
        0.97,
        -0.5,
        3e-4,
        0.01,
    )
    assert (sac.layer_norm, sac.decay, sac.policy_every, sac.cloning_weight) == (False, 0, 1, 0)
    assert (reward.function, reward.depth, reward.width) == (AIRL(), 1, 64)
    assert (reward.learning_rate, reward.regularisers) == (3e-5, (SpectralNorm(),))
    assert dataclasses.astuple(replay) == (10_000, 3_000_000, 256, 256, None)
    assert dataclasses.astuple(best.pretrain) == (100_000, 1e-4, 0, 256, 0)
    assert (best.observations.absorbing, best.observations.normalisation) == (True, "fixed")
    assert (best.steps, best.combined_updates, best.eval.episodes) == (1_000_000, 8, 50)


@pytest.mark.parametrize("env", BODIES)
def test_constant_is_fast_with_only_the_reward_changed(env):
    fast = build_config(env, "fast")
    wanted = dataclasses.replace(fast, method="constant", reward=ConstantReward())
    assert build_config(env, "constant") == wanted


@pytest.mark.parametrize("preset", list(shipped("preset")))
def test_the_constant_reward_fits_any_preset(preset):
    config = build_config("hopper", preset, [{"reward": "constant"}])
    check(config)
    assert config.reward == ConstantReward()
    unchanged = preset in ("bc", "flow", "constant") or not config.learner.needs_reward
    assert config.method == (preset if unchanged else f"{preset}+constant")


@pytest.mark.parametrize(
    "preset", ["best", "gail", "airl", "dac", "fairl", "sqil", "pwil", "wail", "gaifo"]
)
def test_the_methods_follow_one_protocol_without_fasts_tuning(preset):
    config = Preparer()(build_config("hopper", preset)).config
    assert config.protocol == "study-1"
    assert config.learner == type(config.learner)()
    assert config.pretrain.steps == (100_000 if preset == "best" else 0)


def test_a_run_that_departs_from_its_protocol_does_not_claim_it(caplog):
    assert Preparer()(build_config("hopper", "dac", [{"demos.stride": 5}])).config.protocol is None
    assert "not under protocol study-1: demos.stride is 5, not 20" in caplog.text


def test_updates_fall_due_by_the_replay_ratio_in_whole_groups():
    config = apply(Config(), {"replay": {"start": 100, "ratio": 64}, "combined_updates": 8})
    steps = (0, 100, 131, 132, 163, 164, 1100)
    assert [config.updates_by(step) for step in steps] == [0, 0, 0, 8, 8, 16, 248]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_as_people_type_it(encoding, tmp_path):
    lines = [
        "extends: best",
        "steps: 1e5",
        "seed: 010",
        "learner.learning_rate: 1e-3",
        "observations: {absorbing: Off, clip: None, normalisation: none}",
        "reward.regularisers:",
        "eval:",
        "  # episodes: 3",
    ]
    config = from_file(tmp_path, "\r\n".join(lines).encode(encoding))
    assert (config.steps, config.seed, config.learner.learning_rate) == (100_000, 10, 0.001)
    assert (config.observations.absorbing, config.observations.normalisation) == (False, "none")
    assert config.reward.regularisers == (SpectralNorm(),)
    assert (config.method, config.pretrain.steps, config.eval.episodes) == ("mine", 100_000, 50)


def test_a_tasks_section_applies_to_that_task(tmp_path):
    content = "steps: 5\ntasks:\n  Ant:\n    steps: 7"
    assert [from_file(tmp_path, content, env).steps for env in ("hopper", "ant")] == [5, 7]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no settings"),
        ("- steps", "holds no settings"),
        ("steps: 1\nsteps: 2", "line 2: 'steps' is given twice"),
        ("steps: 1\n\tseed: 2", "not valid YAML at line 2"),
        (b"method: caf\xe9", "Save it as UTF-8"),
        ("step: 1", r"mine.yaml: unknown setting 'step'. Did you mean 'steps'\?"),
        ("extends: mine.yaml", "extends itself"),
        ("extends:", "`extends` is empty"),
        ("extends: fastest", "unknown preset 'fastest'"),
        ("tasks: {ant: {steps: -1}}", "steps must be at least 0"),
        ("tasks: {aunt: {steps: 1}}", "unknown task 'aunt'"),
        ("steps: !!python/object/apply:os.getpid []", "steps must be a whole number"),
    ],
)
def test_a_bad_file_is_refused_by_name(content, message, tmp_path):
    with pytest.raises(ail.InputError, match=message):
        from_file(tmp_path, content)


def test_a_protocol_keeps_every_evaluation_whole_and_takes_no_typed_time_limit():
    study = {"protocol": "study-1", "steps": 1_000_000}
    config = Preparer().resolve(build_config("hopper", "fast", [study]))[0]
    assert (config.protocol, config.eval.interim_episodes) == ("study-1", None)

    hand, episodes = SimpleNamespace(name="door", own_limit=200), [make_episode(300)] * 11
    hand.action_space = ail.make_env("hopper").action_space
    for typed, protocol in (None, "study-1"), (300, "study-1"), (250, None):
        config = build_config("door", "best", [{"time_limit": typed, "demos.source": "official"}])
        assert resolve(config, hand, episodes, {}).protocol == protocol
