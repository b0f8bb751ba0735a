import dataclasses

import pytest
import yaml

from ail.cli.main import main
from ail.config.presets import build_config
from ail.settings.tree import apply
from tests.analysis.made_up import ruled, table, write_runs, write_sweep

IDEA = """
from ail.extend import Regulariser, component, setting


@component
class Mine(Regulariser):
    weight: float = setting(0.1, "Of nothing.")
"""


def tuned(folder, text, score, *flags):
    """Return the preset that `ail tune` writes for a sweep, and its trials' settings."""
    configs = write_sweep(folder, text, score)
    assert main(["tune", str(folder / "sweep"), "--out", str(folder / "tuned.yaml"), *flags]) == 0
    return str(folder / "tuned.yaml"), configs


@pytest.mark.parametrize(
    ("sweep", "winner"),
    [
        ("design: one_at_a_time\nspace: {learner.discount: [0.9, 0.99]}", 0),
        ("design: one_at_a_time\nspace: {learner.discount: [0.9, 0.99]}", 2),
        ("space: {learner: [sac, td3], reward.regularisers: [none, gradient_penalty]}", 3),
        ("space: {reward: [discriminator, constant]}\nsettings: {steps: 900, eval.every: 7}", 1),
        ("space: {reward.learning_rate: {log_range: [1e-6, 1e-3], points: 7}}", 1),
        ("space: {demos.seed: [0, 5], observations.normalisation: [none, online]}", 0),
        ("methods: {ours: {preset: dac, reward.regularisers: 'tuned_idea:Mine'}}", 0),
        ("methods: {ours: {preset: fast, env_kwargs.torso_mass: 2}}", 0),
    ],
)
def test_the_preset_gives_the_best_trials_settings_on_every_task(sweep, winner, own_modules):
    (own_modules / "tuned_idea.py").write_text(IDEA)
    text = f"tasks: [hopper, ant]\nseeds: [0, 2]\n{sweep}"
    preset, configs = tuned(own_modules, text, lambda run: float(run.trial == winner))
    for run, config in configs.items():
        if run.trial == winner:
            wanted = dataclasses.replace(config, method="tuned", tuned_on="0 2")
            assert ruled(build_config(run.task, preset, [{"seed": run.seed}])) == ruled(wanted)


def test_another_task_gets_its_own_rules_and_what_the_sweep_set(tmp_path):
    text = "tasks: [hopper]\nmethods: {ours: {preset: fast, learner.tau: 0.02}}\n"
    text += "space: {learner.discount: [0.9, 0.99]}"
    preset, _ = tuned(tmp_path, text, lambda run: run.trial)
    changes = {"learner.discount": 0.99, "learner.tau": 0.02, "method": "tuned", "tuned_on": "0"}
    assert build_config("ant", preset) == apply(build_config("ant", "fast"), changes)


def test_a_parent_of_ones_own_is_found_from_beside_the_preset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yaml").write_text("extends: fast\ntasks: {ant: {steps: 123}}")
    (tmp_path / "deep").mkdir()
    text = "tasks: [hopper]\nmethods: [../mine.yaml]"
    preset, _ = tuned(tmp_path / "deep", text, lambda run: 1, "--extends", "mine.yaml")
    assert build_config("ant", preset).steps == 123


def test_the_choice_is_on_the_mean_and_a_diverged_run_counts_against_it(tmp_path, capsys):
    def score(run):
        lucky, steady = (1.0 if run.seed == 0 else 0.0), (0.5 if run.task == "ant" else 0.7)
        return [lucky, steady, "diverged" if run.seed else 1.0, "failed" if run.seed else 2][
            run.trial
        ]

    text = "tasks: [hopper, ant]\nseeds: [0, 1]\nspace: {reward.width: [8, 16, 32, 48]}"
    preset, _ = tuned(tmp_path, text, score)
    assert build_config("hopper", preset).reward.width == 16
    printed = capsys.readouterr()
    assert "Trial 1 (fast) is the best of 3, with a mean final_score of 0.60" in printed.out
    assert "1 trials are passed over" in printed.err


def test_what_cannot_be_tuned_is_refused_and_no_file_is_lost(tmp_path, capsys):
    write_sweep(tmp_path, "tasks: [hopper]\nmethods: [fast, bc]", lambda run: [1, None][run.trial])
    out = tmp_path / "tuned.yaml"
    command = ["tune", str(tmp_path / "sweep"), "--out", str(out)]
    for flags, words in [([], "have not ended"), (["--method", "fats"], "Did you mean 'fast'")]:
        assert main([*command, *flags]) == 2
        assert words in capsys.readouterr().err
        assert not out.exists()
    assert main(["tune", str(tmp_path), "--out", str(out)]) == 2
    assert main([*command, "--method", "fast"]) == 0
    assert yaml.safe_load(written := out.read_text()) == {"extends": "fast", "tuned_on": "0"}
    assert main([*command, "--method", "fast"]) == 2
    assert out.read_text() == written


@pytest.mark.parametrize(
    ("tuned_on", "seeds"), [("0 1 2", "(1, 2)"), ("1", "(1)"), ("10 21", None)]
)
def test_a_table_on_the_tuning_seeds_is_warned_of(tuned_on, seeds, tmp_path, capsys):
    for run in write_runs(table({"final_score": [0.1, 0.2, 0.3], "seed": [1, 2, 3]}), tmp_path):
        run.write_config(run.read_config() | {"tuned_on": tuned_on})
    assert main(["table", str(tmp_path)]) == 0
    notices = capsys.readouterr().err
    assert f"seeds that it was tuned on {seeds}" in notices if seeds else not notices
