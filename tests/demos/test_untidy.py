"""Untidy demonstrations give the right expert's return or none, and sound ones raise no alarm."""

import dataclasses
import json

import gymnasium
import h5py
import numpy as np
import pytest

import ail
from ail.demos.checks.limits import time_limit_for
from ail.demos.checks.scale import expert_return
from ail.demos.loading import check_demos, load_for
from ail.demos.selection import digest
from ail.envs.bodies import BODIES
from ail.envs.maker import EnvMaker
from ail.envs.rollout import roll_out
from tests.demos import slips
from tests.demos.slips import FLAGGED, MORE, READ, Point, played
from tests.helpers import flat


def fitted(source, env, caplog):
    """Return the episodes, the expert's return and the problems that a run would have."""
    caplog.clear()
    maker = EnvMaker.of(env)
    found = load_for(source, maker)
    problems = " ".join(line for line in caplog.messages if "DOES NOT FIT" in line)
    maker = dataclasses.replace(maker, time_limit=time_limit_for(maker(), found.episodes))
    value = None if found.rewards_differ else expert_return(found.episodes, maker())[0]
    return found.episodes, value, problems


def ends(episodes):
    return sorted((episode.played, episode.terminated) for episode in episodes)


def mean_return(episodes):
    return pytest.approx(np.mean([episode.total_reward for episode in episodes]), rel=1e-5)


NAMED = {
    "flag_stays_on.npz": "go on after an end",
    "late_actions.npz": "actions: they are stored one row late",
    "shuffled.npz": "shuffled",
    "standardised.npz": "standardised",
    "tails.npz": "only tails were kept",
    "zero_contacts.npz": "constant on one side only",
}


def test_the_reported_slips(samples, caplog):
    for name, answer in json.loads((samples / "untidy/answers.json").read_text()).items():
        episodes, value, problems = fitted(samples / "untidy" / name, answer["env"], caplog)
        right = answer["right"]
        if problems or answer["must"] == "flag":
            assert NAMED[name] in problems
            assert value is None, name
        else:
            counts = (
                len(episodes),
                sum(e.played for e in episodes),
                sum(e.terminated for e in episodes),
            )
            assert counts == (right["episodes"], right["steps"], right["falls"]), name
            assert value == pytest.approx(right["expert_return"], abs=0.06), name


@pytest.mark.parametrize(
    ("task", "layout"),
    [
        *(("noisy", layout) for layout in READ),
        *(("pendulum", layout) for layout in ("reset as step", "reset as successor")),
        *(("hopper", layout) for layout in ("ends", "reset as step")),
        ("endless", "no successors"),
    ],
)
def test_a_layout_gives_the_episodes_that_were_played(task, layout, caplog):
    env, wanted = played(task)
    episodes, value, problems = fitted(READ[layout](flat(wanted)), env, caplog)
    assert (ends(episodes), value, problems) == (ends(wanted), mean_return(wanted), "")
    assert "not used" not in caplog.text
    steps = {episode.observations[:2].tobytes() for episode in wanted}
    assert {episode.observations[:2].tobytes() for episode in episodes} == steps


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_half_precision_keeps_its_episodes(caplog):
    env, wanted = played("pendulum")
    columns = {name: values.astype(np.float16) for name, values in flat(wanted).items()}
    assert ends(fitted(columns, env, caplog)[0]) == ends(wanted)


@pytest.mark.parametrize("task", ["noisy", "pendulum"])
@pytest.mark.parametrize("slip", FLAGGED)
def test_a_slip_is_named_and_gives_no_wrong_return(task, slip, caplog):
    env, wanted = played(task)
    change, words = FLAGGED[slip]
    _, value, problems = fitted(change(flat(wanted)), env, caplog)
    assert words in problems
    assert value in (None, mean_return(wanted))


@pytest.mark.parametrize(
    ("task", "slip"),
    [
        *(("point", slip) for slip in MORE),
        *(("noisy", slip) for slip in ("one flag lost", "terminals lost", "rows missing")),
        ("pendulum", "chunks"),
        ("car", "terminals lost"),
    ],
)
def test_broken_episodes_give_the_right_return_or_none(task, slip, caplog):
    env, wanted = played(task)
    _, value, _ = fitted(MORE[slip](flat(wanted)), env, caplog)
    assert value == mean_return(wanted) or (value is None and slip != "no flags")


def test_a_recording_that_stops_on_a_done_is_left_out(caplog):
    env, wanted = played("point")
    columns = slips.rows(flat(wanted), slice(-10))
    stopped = slips.only(columns, "next_observations") | {
        "done": np.r_[slips.dones(columns)[:-1], 1]
    }
    assert fitted(stopped, env, caplog)[1] == mean_return(wanted[:-1])


def test_resets_are_found_among_good_rows_even_near_the_goal(caplog):
    env, wanted = played("pendulum", count=12)
    episodes, _, problems = fitted(slips.only(flat([e.part(0, 150) for e in wanted])), env, caplog)
    assert ends(episodes) == [(150, False)] * 12
    assert "a reset or a gap that nothing flags" in problems


def test_one_long_recording_is_not_cut_into_episodes_that_start_at_the_goal(caplog):
    maker, (_, policy) = EnvMaker("Pendulum-v1", time_limit=600), slips.TASKS["pendulum"]
    (run,) = roll_out(maker, lambda seen: np.clip(policy(seen), -2, 2), [0])
    _, value, problems = fitted(slips.only(flat([run.to_episode()])), "Pendulum-v1", caplog)
    assert value is None
    assert "without a reset" in problems


@pytest.mark.parametrize("env", ["hopper", "Hopper-v5"])
def test_episodes_that_ignore_their_terminations_give_no_return(env, caplog):
    simulator, actions = ail.make_env(env), np.full((60, 3), 0.5)
    first = simulator.reset(seed=0)[0]
    seen, rewards, *_ = zip(*map(simulator.step, actions), strict=True)
    episode = ail.Episode(np.array([first, *seen]), actions, np.array(rewards), True)
    _, value, problems = fitted([episode], env, caplog)
    assert value is None
    assert f"go on from a state where {env} terminates" in problems


def test_a_real_file_whose_timeouts_miss_its_resets(samples, caplog):
    episodes, value, _ = fitted(samples / "d4rl/ant_medium.hdf5", "ant", caplog)
    assert ([episode.played for episode in episodes], value) == ([211, 789, 210, 790], None)


@pytest.mark.parametrize("task", ["point", "noisy"])
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda seen: seen[:, [2, 3, 4, 5, 0, 1]], "order of the columns"),
        (lambda seen: seen * [1, 1, 100, 100, 1, 1], "columns [2, 3] lie outside the observation"),
        (lambda seen: seen * [1, 1, 1, 1, 0, 0], "DOES NOT FIT, physics"),
    ],
)
def test_columns_that_are_not_the_tasks_are_named(task, change, words, caplog):
    env, wanted = played(task)
    changed = [dataclasses.replace(e, observations=change(e.observations)) for e in wanted]
    assert words in fitted(changed, env, caplog)[2]


class Odd(gymnasium.Env):
    """Sound tasks that jump, rest at zero, or remember more than they show."""

    action_space = observation_space = gymnasium.spaces.Box(-4, 4, (2,), float)

    def __init__(self, kind):
        self.kind = kind

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at, self.time, self.bonus = self.np_random.uniform(-3, 3, 2), 0, 100
        return self.at, {}

    def step(self, action):
        self.at, self.time = self.at + 0.05 * action, self.time + 1
        reward = -np.abs(self.at).sum()
        if self.kind == "wraps":
            self.at = (self.at + 0.3 + np.pi) % (2 * np.pi) - np.pi
        elif self.kind == "respawns" and reward > -0.1:
            self.at = self.np_random.uniform(-3, 3, 2)
        elif self.kind == "rests" and reward > -1e-3:
            self.at, reward = np.zeros(2), 0
        elif self.kind == "rewards once" and reward > -0.1:
            reward, self.bonus = self.bonus, 0
        return self.at, reward, False, self.time == 40, {}


@pytest.mark.parametrize("kind", ["wraps", "respawns", "rests", "rewards once"])
def test_an_odd_but_sound_task_raises_no_alarm(kind, caplog):
    def env():
        return Odd(kind)

    runs = roll_out(lambda: ail.make_env(env), lambda seen: np.clip(-20 * seen, -4, 4), range(6))
    wanted = [run.to_episode() for run in runs]
    episodes, value, problems = fitted(flat(wanted), env, caplog)
    assert (digest(episodes), value, problems) == (digest(wanted), mean_return(wanted), "")
    assert ends(fitted(READ["no successors"](flat(wanted)), env, caplog)[0]) == ends(wanted)


@pytest.mark.parametrize("task", BODIES)
def test_the_bundle_passes_the_checks_that_a_run_skips(task, caplog):
    wanted = ail.load_demos(env=task)
    episodes, value, problems = fitted(wanted, task, caplog)
    assert (digest(episodes), value, problems) == (digest(wanted), mean_return(wanted), "")


@pytest.mark.parametrize(
    ("name", "env"),
    [
        ("npz/stable_baselines_pendulum.npz", "Pendulum-v1"),  # of v0, which differs at top speed
        ("d4rl/hopper_medium_replay-v1.hdf5", "hopper"),
        ("berkeley/Ant-v4.npz", "Ant-v4"),
        ("minari", "door"),  # whose doors stand further out than the task's
    ],
)
def test_a_real_file_keeps_its_episodes_and_its_return(name, env, samples, caplog):
    wanted = ail.load_demos(samples / name)
    episodes, value, problems = fitted(samples / name, env, caplog)
    assert (digest(episodes), value, problems) == (digest(wanted), mean_return(wanted), "")


def test_an_undeclared_time_limit_is_learnt_from_the_truncation():
    env, episodes = played("point")
    assert all(episode.terminated for episode in episodes)
    assert time_limit_for(ail.make_env(env), episodes) == 60
    findings = check_demos([e.part(0, 10) for e in played("endless")[1]], EnvMaker.of(env))
    assert "nor at the task's limit of 60 steps" in findings[-1].text


def test_old_gyms_spaces_are_named():
    old = type("Box", (), {"__module__": "gym.spaces.box"})
    with pytest.raises(ail.InputError, match=r"action_space .* is old Gym's Box"):
        ail.make_env(type("Old", (Point,), {"action_space": old()}))


def test_the_pen_terminates_when_it_drops(caplog):
    env = ail.make_env("pen")
    seen, ended = [env.reset(seed=0)[0]], []
    actions = np.random.default_rng(0).uniform(-1, 1, (100, 24))
    for action in actions:
        observation, _, terminated, _, _ = env.step(action)
        seen.append(observation)
        ended.append(terminated)
        assert terminated == (env.unwrapped.data.body("Object").xpos[2] < 0.075)
    (episode,) = ail.load_demos([ail.Episode(np.array(seen), actions)], "pen")
    assert (len(episode), episode.terminated) == (ended.index(True) + 1, True)


@pytest.mark.parametrize(("scale", "differ"), [(1, False), (0.8, True)])
def test_adroit_rewards_are_compared_step_by_step(scale, differ, samples, tmp_path):
    with h5py.File(samples / "d4rl/hammer-human-v1.hdf5") as real:
        columns = {name: real[name][537:] for name in ("observations", "actions", "rewards")}
        columns |= {f"infos/{name}": rows[537:] for name, rows in real["infos"].items()}
    columns["actions"][5:40] *= -1  # so that a replay of the whole episode fumbles
    columns["rewards"] *= scale
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file.update(columns)
    assert load_for(tmp_path / "a.hdf5", EnvMaker("hammer")).rewards_differ == differ
