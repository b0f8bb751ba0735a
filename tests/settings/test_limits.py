"""Settings that are too large, or that say one thing twice."""

import pytest

import ail
from ail.cli.main import main
from ail.config.presets import build_config
from ail.config.run import Config
from ail.rewards.regularisers import Dropout
from ail.settings.files import parse_assignments, read_yaml
from ail.settings.tree import apply
from ail.sweeps.file import read_sweep


def chain(link, count):
    """Return lines of which each refers to the one before."""
    lines = (f"a{n}: &a{n} {link.replace('*', f'*a{n - 1}')}" for n in range(1, count))
    return "\n".join(["a0: &a0 {x: 1}", *lines])


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    """Return what a command says of a file, which it must refuse without writing anything."""
    monkeypatch.chdir(tmp_path)

    def run(command, text, *flags):
        (tmp_path / "mine.yaml").write_text(text)
        start = ["run", "--env", "hopper", "--preset"] if command == "run" else ["sweep"]
        assert main([*start, "mine.yaml", *flags]) == 2
        assert [path.name for path in tmp_path.iterdir()] == ["mine.yaml"]
        return capsys.readouterr().err

    return run


LARGE = {
    "brackets": ("steps: " + "[" * 600 + "]" * 600, "over 50 deep"),
    "indents": ("\n".join(" " * n + "a:" for n in range(600)), "over 50 deep"),
    "nested aliases": (chain("[*]", 100), "over 50 deep"),
    "doubling aliases": (chain("[*, *, *, *, *, *, *, *, *]", 12), "100,000 values"),
    "doubling merges": (chain("{<<: *, y: *, z: *}", 40), "100,000 values"),
    "long aliases": (f"a: &a {'x' * 9000}\nsteps: [{'*a, ' * 200}]", "1 MB"),
    "long file": ("#" * 2_000_000, "1 MB"),
    "circle": ("steps: &a [*a]", "recursive"),
}


@pytest.mark.parametrize("command", ["run", "sweep"])
@pytest.mark.parametrize("kind", LARGE)
def test_yaml_past_a_limit_is_refused(command, kind, refusal):
    text, message = LARGE[kind]
    assert message in refusal(command, text)


def test_yaml_at_the_limit_is_read(tmp_path):
    (tmp_path / "deep.yaml").write_text("a: " + "[" * 49 + "1" + "]" * 49)
    assert str(read_yaml(tmp_path / "deep.yaml")).count("[") == 49


def test_deep_values_are_refused_from_flags_from_quoted_text_and_from_python(refusal):
    deep, circle = "[" * 600 + "]" * 600, {}
    circle["again"] = circle
    assert "over 50 deep" in refusal("run", "steps: 1", "--set", f"env_kwargs.a={deep}")
    assert "over 50 deep" in refusal("run", f"env_kwargs.a: '{deep}'")
    for keywords in ({"env_kwargs": circle}, {"settings": {"env_kwargs": circle}}):
        with pytest.raises(ail.InputError, match="holds itself"):
            ail.run("Pendulum-v1", **keywords)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("space: {learner.tau: {range: [0.1, 1], points: 1e9}}", "at most 100,000"),
        ("space: {learner.tau: &r {range: [0.1, 0.9], points: 2000}, learner.decay: *r}", "trials"),
        ("design: random\ntrials: 1e9", "over 1,000,000 trials"),
        (f"design: random\ntrials: 1e6\nseeds: {list(range(11))}", "10,000,000 runs"),
        ('slurm.partition: "a\\nrm x"', "slurm.partition must be one line"),
        ('slurm: {memory: "4G\\r"}', "slurm.memory must be one line"),
        ("slurm.qos: a\nslurm: {qos: b}", "slurm.qos is given twice"),
        ("space: {learner: {cases: {sac: {}, SAC: {}}}}", "lists SAC twice"),
        ("space: {learner.tau: [1], learner: {tau: [0.5]}}", "in the space twice"),
        ("methods: {fast: {learner.tau: 1, learner: {tau: 0.5}}}", "learner.tau is given twice"),
    ],
)
def test_a_sweep_past_a_limit_or_with_a_repeat_is_refused(text, message, refusal):
    assert message in refusal("sweep", f"tasks: [hopper]\n{text}", "--dry-run")


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("learner.discount: 0.9, learner: {discount: 0.8}", "learner.discount"),
        ("learner: td3, learner.name: sac", "learner"),
        ("reward: {function: {name: gail}}, reward.function: airl", "reward.function"),
        (
            "reward.regularisers: [mixup], reward: {regularisers: {dropout: }}",
            "reward.regularisers",
        ),
        ("reward.regularisers: {Mixup: {alpha: 2}, mixup: {}}", "reward.regularisers.mixup"),
        ("env_kwargs.torso_mass: 2, env_kwargs: {torso_mass: 3}", "env_kwargs.torso_mass"),
    ],
)
def test_presets_and_sweeps_refuse_a_key_in_two_spellings_alike(text, key, refusal):
    assert f"{key} is given twice" in refusal("run", f"{{{text}}}")
    assert f"{key} is given twice" in refusal("sweep", f"tasks: hopper\nsettings: {{{text}}}")


def test_a_task_or_a_key_from_python_in_two_spellings_is_refused(refusal):
    assert "gives hopper twice" in refusal("run", "tasks: {hopper: {steps: 1}, Hopper: {steps: 2}}")
    with pytest.raises(ail.InputError, match=r"as `eval.every: …` and as `eval: \{every: …\}`"):
        ail.run("hopper", settings={"eval.every": 1, "eval": {"every": 2}})


def test_a_later_flag_overrides_an_earlier_one_and_keeps_the_rest():
    flags = ["learner.discount=0.5", "learner={discount: 0.6, tau: 0.7}", "learner={n_step: 2}"]
    flags += ["learner=td3", "reward.regularisers=mixup", "reward={regularisers: {dropout: }}"]
    config = build_config("hopper", "fast", [parse_assignments(flags)])
    assert type(config.learner).__name__ == "TD3"
    assert (config.learner.discount, config.learner.tau, config.learner.n_step) == (0.6, 0.7, 2)
    assert config.reward.regularisers == (Dropout(),)
    assert apply(Config(), parse_assignments(flags[1::-1])).learner.discount == 0.5
    fixed = read_sweep("quick", parse_assignments(flags)).methods["fast"].fixed
    assert (fixed["learner"], fixed["learner.discount"]) == ("td3", 0.6)
