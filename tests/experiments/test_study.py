import numpy as np
import pandas as pd
import pytest

import ail
from ail import analysis
from ail.analysis.export import write_csv
from ail.config.checks import check
from ail.config.presets import build_config
from ail.data.episode import Episode
from ail.envs.pusht import PushT, observe
from ail.envs.pusht_geometry import GOAL
from ail.settings.tree import dump
from ail.sweeps.file import read_sweep
from ail.sweeps.space import draw
from reference import jobs
from study import confirmation, demonstrator, design, tables
from tests.training.test_rules import PREPARER


def test_every_configuration_can_run():
    for job in design.jobs():
        if job.task == "hopper":
            check(PREPARER.ruled(build_config(job.env, job.preset, [job.settings()]), unread=True))
    assert len({job.name for job in design.jobs()}) == 400


def test_the_two_tasks_on_push_t_differ_only_in_who_demonstrates():
    def settings(job):
        config = dump(build_config(job.env, job.preset, [job.settings()]))
        return config.pop("start_from"), config["demos"].pop("source"), config

    for number in range(8):
        both = [design.job(t, design.drawn(number), number, 0) for t in design.DEMONSTRATORS]
        for people, policy in (both, [job.start for job in both]):
            assert settings(people)[1] != settings(policy)[1]
            assert settings(people)[2] == settings(policy)[2]


def test_a_configuration_is_the_same_on_every_task():
    for job in design.jobs():
        assert job.settings().items() >= design.drawn(job.seed).items()


def test_each_clone_is_made_once_and_before_the_runs_that_share_it(tmp_path, monkeypatch):
    made = []
    monkeypatch.setattr(jobs, "run", lambda job, *_: made.append(job.method) or True)
    assert jobs.run_all([job for job in design.jobs() if job.start], tmp_path, 1, "HEAD") == 0
    assert made == ["flow"] * 46 + ["steer"] * 200


def test_the_policys_recording_stops_short_of_the_goal_as_peoples_does():
    episodes = ail.load_demos(demonstrator.RECORDING, "pusht")
    assert len(episodes) == demonstrator.EPISODES
    for episode in episodes[:10]:
        task = PushT("pusht")
        task.set_stored_state(episode.start)
        played = [task.step(action)[0] for action in [*episode.actions, episode.last_action]]
        *before, last = map(demonstrator.covered, played)
        assert max(before) < demonstrator.ENOUGH + 0.01
        assert last > demonstrator.ENOUGH - 0.01


def test_an_episode_is_cut_at_the_goal_or_left_out():
    def episode(*misses):
        states = [[50, 50, GOAL.real + miss, GOAL.imag, np.pi / 4] for miss in misses]
        steps = np.arange(len(misses) - 1.0)
        return Episode(observe(states), np.c_[steps, steps], steps)

    cut = demonstrator.as_recorded(episode(90, 60, 30, 0, 0))
    assert (len(cut), list(cut.last_action)) == (2, [2, 2])
    assert demonstrator.as_recorded(episode(90, 60, 30, 20)) is None


def test_in_practice_the_goal_is_seen_from_the_block_and_the_coverage_is_paid():
    at_goal = observe([50, 50, GOAL.real, GOAL.imag, np.pi / 4])
    assert demonstrator.seen(at_goal)[2:9] == pytest.approx([0, 0, 1, 0, 0, 0, 0], abs=1e-9)
    env = demonstrator.Practice()
    rewards = [(env.reset(seed=seed), env.step(np.zeros(2))[1])[1] for seed in range(40)]
    assert min(rewards) == pytest.approx(0, abs=1e-9)
    assert 0.5 < max(rewards) <= 1


def test_a_contrasts_pairs_are_new_and_differ_in_its_choice_alone():
    for each in confirmation.CONTRASTS:
        for first, second in zip(*map(each.jobs, each.values), strict=True):
            assert first.seed == second.seed >= design.sweep().options.trials
            differences = first.changes.items() ^ second.changes.items()
            assert differences == {(each.choice, value) for value in each.values}
            if first.start:
                assert first.start.seed == second.start.seed == first.seed


def test_a_name_in_the_confirmation_stands_for_one_run():
    named = {job.name: job for job in confirmation.jobs()}
    for each in confirmation.CONTRASTS:
        for value in each.values:
            assert all(named[job.name] == job for job in each.jobs(value))


def test_make_sweep_is_a_piece_of_the_study():
    quick, whole = read_sweep("quick", {}), design.sweep()
    assert (list(quick.methods), quick.settings) == (list(whole.methods), whole.settings)
    assert set(quick.tasks) <= set(whole.tasks)
    studied = {pair for job in design.jobs() for pair in job.changes.items()}
    assert all(draw(quick.space, 0, number).items() <= studied for number in range(20))


def test_a_contrasts_interval_is_of_the_differences_within_pairs(tmp_path, monkeypatch):
    contrast = confirmation.Contrast("hopper", "reward.depth", (1, 2), {"reward.width": 16})
    shallow, deep = (contrast.jobs(depth) for depth in (1, 2))
    base = np.arange(10) / 10
    gain = np.tile([0.1, 0.3], 5)
    runs = analysis.load_results(confirmation.TABLE).iloc[[0] * 20]
    runs = runs.assign(
        run=[job.name for job in shallow + deep], average_score=[*base + gain, *base]
    )
    write_csv(runs.sample(frac=1, random_state=0), tmp_path / "runs.csv")
    monkeypatch.setattr(confirmation, "TABLE", tmp_path)
    monkeypatch.setattr(confirmation, "CONTRASTS", [contrast])
    assert tables.study_confirmation().to_numpy().tolist() == [
        ["`reward.depth`", "hopper, `reward.width=16`", "`1` 0.65, `2` 0.45", "0.20 [0.12, 0.28]"]
    ]  # 2.262 standard errors of 1/30


def test_the_three_largest_effects_are_tried_again_where_they_are_largest():
    by_task = analysis.load_results(design.TABLE).groupby("env")
    shares = pd.concat(analysis.importance(runs).assign(task=task) for task, runs in by_task)
    largest = shares.sort_values("share", ascending=False).drop_duplicates("choice").head(3)
    tried = {(each.choice, each.task) for each in confirmation.CONTRASTS}
    assert set(zip(largest["choice"], largest["task"], strict=True)) <= tried
