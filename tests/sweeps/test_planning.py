import collections
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ail.cli.main import main
from ail.config.run import Config
from ail.runs.sweep import Trial
from ail.settings.choices import list_choices
from ail.settings.files import shipped
from ail.settings.tree import walk
from ail.settings.values import plain
from ail.sweeps import space
from ail.sweeps.covering import covering
from ail.sweeps.file import read_sweep
from ail.sweeps.trials import Design
from ail.training.setup import Preparer

PLAIN = "tasks: [hopper]\nseeds: [0, 1]\nspace:\n  reward.learning_rate: [1e-4, 1e-3]\n"


def trials(name, count=None, **changes):
    design = Design(read_sweep(name, changes), Preparer().ruled)
    return design, design.trials(count)


NOT_THE_STUDYS = {"online", "recurrent_sac", "iq_learn", "ls_iq", "csil", "amp", "output_decay"}
NOT_THE_STUDYS |= {"steer", "nearest", "instance_noise"}


def drawn(name, count=None, **changes):
    return [trial.drawn for trial in trials(name, count, **changes)[1]]


@pytest.mark.parametrize("name", shipped("sweep"))
def test_a_dry_run_of_each_shipped_sweep_writes_nothing(name, file, tmp_path, capsys):
    flags = "--trials", "24", "--set", "demos.source=official", "--dry-run"
    assert main(["sweep", name, *flags]) == 0
    assert "core-hours" in capsys.readouterr().out
    assert not list(tmp_path.iterdir())


def test_the_wide_sweep_draws_the_studys_grids_evenly():
    design, found = trials("wide", 20_000)
    counts = collections.defaultdict(collections.Counter)
    for trial in found:
        for key, value in trial.drawn.items():
            counts[key, trial.drawn["learner"]][value] += 1
    for choice in list_choices(Config):
        if choice.study and choice.study not in ("C7", "C27", "C44", "C56"):
            key = choice.key.removesuffix(".name")
            learners = {way.get("learner.name") for way in choice.active} - {None}
            pooled = sum(
                (
                    count
                    for (k, name), count in counts.items()
                    if k == key and name in (learners or {name})
                ),
                collections.Counter(),
            )
            wanted = {None if value == "none" else value for value in choice.values}
            assert set(pooled) == wanted - NOT_THE_STUDYS, key
            mean = pooled.total() / len(pooled)
            assert max(abs(count - mean) for count in pooled.values()) < 4 * mean**0.5, key
    assert ("replay.capacity", "ppo") not in counts
    assert ("reward.logit_shift", "td3") not in counts

    for number, trial in enumerate(found[:50]):
        run = design.runs(number)[1]
        config = design.config(trial, run)
        assert (config.env, config.seed) == ("halfcheetah", number)
        held = {key: value for key, field, value in walk(config) if "setting" in field.metadata}
        for key in trial.drawn.keys() - {"learner", "reward.function", "reward.regularisers"}:
            assert plain(held[key]) == trial.drawn[key]


def test_a_sweep_that_extends_another_keeps_the_sub_choices_of_what_stays():
    found = drawn("tradeoffs", 200)
    assert {point["learner"] for point in found} == {"sac", "td3", "d4pg"}
    assert {point.get("learner.atoms") for point in found} == {None, 51, 101, 201, 401}
    assert {point["replay.batch_size"] for point in found} == {64, 128, 256, 512, 1024}


def test_a_draw_follows_from_the_seed_and_the_number_alone():
    widths = [point["reward.width"] for point in drawn("wide", 8)]
    assert widths == [128, 256, 16, 64, 64, 64, 32, 512]
    assert [point["reward.width"] for point in drawn("main", 8)] == widths
    assert drawn("wide", 8, seed="1") != drawn("wide", 8) == drawn("wide", 20)[:8]


def test_setting_a_key_takes_it_out_of_the_space_and_keeps_its_sub_choices():
    design, found = trials("wide", 20, learner="ppo", **{"learner.epochs": "3"})
    assert all("learner.clip" in trial.drawn and "learner" not in trial.drawn for trial in found)
    assert {design.config(trial, design.runs(0)[0]).learner.epochs for trial in found} == {3}


def test_ranges(file):
    text = """
        design: random
        tasks: [hopper]
        space:
          reward: {width: {range: [1, 4]}, learning_rate: {log_range: [1e-6, 1e-2]}}
          learner.decay: {range: [0, 1]}
    """
    found = drawn(file(text), 4000, trials="1")
    widths = collections.Counter(point["reward.width"] for point in found)
    assert widths == pytest.approx(dict.fromkeys((1, 2, 3, 4), 1000), abs=100)
    for key, quartile in ("reward.learning_rate", 1e-5), ("learner.decay", 0.25):
        assert sum(point[key] < quartile for point in found) == pytest.approx(1000, abs=100)


@given(st.floats(1e-9, 1e9), st.floats(1.001, 1e6), st.booleans(), st.integers(0, 2**48 - 1))
def test_a_range_keeps_to_its_ends(low, factor, log, lot):
    assert low <= space.Range(low, low * factor, log, None).draw(lot) <= low * factor


def test_a_grid_repeats_no_trial_for_a_key_that_is_idle_or_fixed(file):
    text = """
        methods: {a: best, b: {preset: best, learner: ppo}}
        tasks: hopper
        space:
          learner: [sac, td3]
          learner.noise: {log_range: [0.01, 1], points: 3}
    """
    noises = [{"learner": "td3", "learner.noise": noise} for noise in (0.01, 0.1, 1)]
    assert trials(file(text))[1] == [("a", {"learner": "sac"}), ("b", {})] + [
        ("a", point) for point in noises
    ]


def test_one_at_a_time_starts_from_the_preset_and_skips_its_own_values(file):
    text = """
        design: one_at_a_time
        tasks: [hopper]
        space:
          reward.function: [airl, gail]
          reward.regularisers:
            cases: {spectral_norm: , mixup: {reward.regularisers.mixup.alpha: [0.1, 1]}}
    """
    mixup = {"reward.regularisers": "mixup"}
    assert drawn(file(text)) == [
        {},
        {"reward.function": "gail"},
        mixup,
        mixup | {"reward.regularisers.mixup.alpha": 0.1},
    ]


def test_yaml_as_people_type_it(file):
    text = "\ufefftasks: [Hopper]\nspace:\n  reward.clip: [None, 1e-3]\n  reward.shaping: [off]\n"
    assert drawn(file(text.replace("\n", "\r\n"))) == [
        {"reward.clip": clip, "reward.shaping": False} for clip in (None, 0.001)
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("seds: [1]", "unknown key 'seds'. Did you mean 'seeds'"),
        ("seeds: 3", "seeds must be a list"),
        ("seeds: []", "seeds must be a list with something in it"),
        ("seeds: [1, 1]", "lists 1 twice"),
        ("methods: [fats]", "Did you mean 'fast'"),
        ("methods: {a: {preset: fast, stps: 1}}", "Did you mean 'steps'"),
        ("settings: {seed: 1}", "Use its `seeds`"),
        ("settings: {replay.start: -1}", "replay.start must be at least 0"),
        ("slurm: {partiton: a}", "Did you mean 'slurm.partition'"),
        ("settings: {steps: }", "steps must be a whole number"),
        ("settings:\n  steps:\xa01\n  envs: 1", "no-break space"),
        ("seed: 3", "List the runs' in `seeds`"),
        ("slurm: {time: 4h}", "slurm.time must be"),
        ("slurm: {time: '2:00'}", "five minutes or more"),
        ("methods: [{a: fast}]", "are a mapping"),
        ("settings: {reward.regularisers: [{mixup: {alpha: 1}}]}", "a list holds only names"),
        ("design: random", "Give it `trials`"),
        ("extends: mine.yaml", "extends itself"),
        ("space: {reward.widht: [1]}", "Did you mean 'reward.width'"),
        ("space: {reward.width: []}", "reward.width has no values"),
        ("space: {reward.width: }", "reward.width has no values"),
        ("space: {reward.width: [1, 0]}", "reward.width must be at least 1"),
        ("space: {reward.clip: [1e-3, 0.001]}", "lists 0.001 twice"),
        ("space: {reward: {width: [1]}, reward.width: [2]}", "in the space twice"),
        ("space: {reward.clip: {range: [2, 1]}}", "LOW < HIGH"),
        ("space: {reward.clip: {range: [a, b]}}", "LOW < HIGH"),
        ("space: {reward.clip: {range: 12}}", "LOW < HIGH"),
        ("space: {reward.clip: {log_range: [0, 1]}}", "0 < LOW"),
        ("space: {reward.clip: {rnage: [1, 2]}}", "reward.clip takes one value"),
        ("space: {reward.clip: {range: [1, 2]}}", "only the random design"),
        ("space: {learner.discount: {range: [0, 1], points: 3}}", "below 1"),
        ("space: {learner: {cases: {sca: }}}", "Did you mean 'sac'"),
        ("space: {replay.batch_size: [8, 2]}", "trial 1 (fast, replay.batch_size=2): replay.pol"),
        ("space: {demos.trajectories: [1, 26]}", "has only 25 episodes"),
        ("space: {observations.columns: [12]}", "at most 11"),
        ("settings: {demos.source: gone.npz}", "there are no demonstrations"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(line, message, file, tmp_path, capsys):
    assert main(["sweep", file(f"tasks: [hopper]\n{line}\n"), "--dry-run"]) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["mine.yaml"]


def test_a_key_that_no_trial_uses_gets_a_notice(file, capsys):
    assert main(["sweep", file(PLAIN + "  learner.epochs: [1, 2]\n"), "--dry-run"]) == 0
    printed = capsys.readouterr()
    assert "learner.epochs has no effect in any trial" in printed.err
    assert "2 trials, 4 runs" in printed.out


def test_every_trial_of_a_small_sweep_is_checked_on_every_task():
    found = trials("wide", 200)[1]
    assert covering(found, list("abcde")) == list(itertools.product(range(200), "abcde"))


def test_the_trials_checked_of_a_large_sweep_hold_every_pair_of_values(file):
    text = """
        design: random
        trials: 1
        tasks: [hopper]
        space:
          learner: [sac, td3, ppo]
          reward.regularisers: [none, dropout, [dropout, mixup]]
          replay: {batch_size: [2, 64, 128], policy_per_expert: [none, 3]}
          learner.unroll: [1, 64]
          reward.width: {range: [1, 1e6]}
    """
    found = trials(file(text), 3000)[1]
    checked = covering(found, ["a", "b"])

    def pairs(trials):
        listed = ([i for i in t.drawn.items() if i[0] != "reward.width"] for t in trials)
        return {pair for items in listed for pair in itertools.combinations(items, 2)}

    assert len(checked) < 200
    assert pairs(found[place] for place, _ in checked) == pairs(found)
    widest = max(range(3000), key=lambda place: found[place].drawn["reward.width"])
    assert {(widest, "a"), (widest, "b")} <= set(checked)


def test_a_value_of_none_is_checked_although_earlier_trials_lack_its_key():
    found = [Trial("m", {})] * 1000 + [Trial("m", {"a": 1}), Trial("m", {"a": None})]
    assert covering(found, ["t"]) == [(0, "t"), (1000, "t"), (1001, "t")]


def test_a_control_does_not_pass_for_its_preset():
    design, found = trials("ablation", 2)
    assert [design.config(t, design.runs(0)[0]).method for t in found] == ["fast", "fast+constant"]


def test_a_key_replaces_the_one_that_it_extends_at_any_depth(file):
    text = """
        extends: main
        methods: {a: &a {preset: best, reward.regularisers: [dropout]}, b: {<<: *a, steps: 2e5}}
        space:
          learner: {cases: {SAC: {learner.n_step: 2}, td3: null}}
          learner.tau: [0.5]
    """
    found = [point for point in drawn(file(text), 40) if point["learner"] == "SAC"]
    assert {(point["learner.tau"], point["learner.n_step"]) for point in found} == {(0.5, 2)}
    assert len({point["learner.learning_rate"] for point in found}) == 3
    assert all("reward.regularisers.dropout.input_rate" in point for point in found)
