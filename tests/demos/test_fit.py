"""The task decides what terminates, a replay goes by telling steps, and parts go by name."""

import dataclasses

import gymnasium
import numpy as np
import pytest

import ail
from ail.demos.loading import check_demos
from ail.demos.selection import digest
from ail.envs.maker import EnvMaker
from ail.envs.rollout import roll_out
from tests.demos import slips
from tests.demos.slips import Point, played
from tests.demos.test_untidy import ends, fitted, mean_return
from tests.helpers import flat


def recorded(env, policy, count):
    return [run.to_episode() for run in roll_out(EnvMaker.of(env), policy, range(count))]


def problems(source, env):
    return {f.topic: f.text for f in check_demos(source, EnvMaker.of(env)) if f.level == "problem"}


class Hidden(gymnasium.Env):
    """A mass whose state nothing can set. It may terminate at its goal, or stay there."""

    action_space = gymnasium.spaces.Box(-1, 1, (2,))
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (6,))

    def __init__(self, terminates):
        self.point, self.terminates = Point(), terminates

    def reset(self, *, seed=None, options=None):
        return gymnasium.spaces.flatten(self.parts, self.point.reset(seed=seed)[0]), {}

    def step(self, action):
        seen, reward, reached, truncated, _ = self.point.step(action)
        seen = gymnasium.spaces.flatten(self.parts, seen)
        return seen, reward, reached and self.terminates, truncated, {"success": reached}

    parts = gymnasium.spaces.Dict(dict(Point.observation_space))


def hidden(terminates):
    def env():
        return Hidden(terminates)

    return env, recorded(env, lambda seen: np.clip(slips.TASKS["point"][1](seen), -1, 1), 8)


@pytest.mark.parametrize("flags", [["dones"], ["terminals"], ["terminals", "timeouts"]])
def test_people_who_stop_at_the_goal_end_nothing_and_are_learnt_from(flags, caplog):
    env, whole = hidden(terminates=False)
    stopped = [e.part(0, int((e.rewards > 0).argmax()) + 3) for e in whole]
    columns = flat([dataclasses.replace(e, terminated=True) for e in stopped])
    columns = slips.only(columns | {"dones": columns["terminals"]}, "next_observations", *flags)
    episodes, value, found = fitted(columns, env, caplog)
    assert (ends(episodes), value, found) == (sorted((len(e), False) for e in stopped), None, "")


def test_a_done_is_a_termination_where_the_task_is_seen_to_terminate(caplog):
    env, wanted = hidden(terminates=True)
    columns = flat(wanted)
    columns = slips.only(columns, "next_observations") | {"dones": slips.dones(columns)}
    episodes, value, found = fitted(columns, env, caplog)
    assert (digest(episodes), value, found) == (digest(wanted), mean_return(wanted), "")


@pytest.mark.parametrize("slip", [*slips.MORE, "padded with zeros", "reset as successor"])
def test_where_nothing_replays_a_slip_gives_the_right_return_or_none(slip, caplog):
    env, wanted = hidden(terminates=True)
    value = fitted((slips.MORE | slips.READ)[slip](flat(wanted)), env, caplog)[1]
    assert value in (None, mean_return(wanted))


def swing(seen):
    return np.clip(slips.TASKS["pendulum"][1](seen), -2, 2)


@pytest.mark.parametrize("actions", [True, False])
@pytest.mark.parametrize("env", ["Pendulum-v1", "MountainCarContinuous-v0"])
def test_every_second_step_does_not_fit_however_long_it_rests(env, actions, caplog):
    policy = swing if env == "Pendulum-v1" else lambda seen: np.sign(seen[:, 1:] + 1e-9)
    columns = slips.only(flat(recorded(env, policy, 6)), "terminals", "timeouts")
    if not actions:
        del columns["actions"]
    assert not problems(columns, env)
    left = slips.lengths(columns).repeat(slips.lengths(columns)) - slips.times(columns)
    thinned = slips.rows(columns, left % 2 == 1)
    assert "thinned" in problems(thinned, env)["episodes"]
    assert fitted(thinned, env, caplog)[1] is None


@pytest.mark.parametrize("factor", [0.8, 3])
def test_actions_on_another_scale_do_not_fit_however_long_they_rest(factor):
    episodes = recorded("Pendulum-v1", swing, 6)
    scaled = [dataclasses.replace(e, actions=factor * e.actions) for e in episodes]
    assert "physics" in problems(scaled, "Pendulum-v1")


def test_a_careful_expert_fits_and_actions_scaled_down_do_not():
    env, bold = hidden(terminates=False)
    careful = recorded(env, lambda seen: np.clip(slips.TASKS["point"][1](seen), -0.2, 0.2), 8)
    assert not problems(careful, env)
    scaled = [dataclasses.replace(e, actions=0.2 * e.actions) for e in bold]
    assert "far inside" in problems(scaled, env)["actions"]


class Pushing(gymnasium.Env):
    """Starts anywhere, and has a block that moves only in rare shoves, which nothing replays."""

    action_space = gymnasium.spaces.Box(0, 512, (2,))
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (4,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.held = {"at": self.np_random.uniform(0, 512, 4)}
        return self.held["at"].copy(), {}

    def step(self, action):
        at = self.held["at"]
        at[:2] += 0.9 * (action - at[:2])
        at[2:] += 90 * np.sign(256 - at[2:]) if abs(at[:2] - at[2:]).max() < 9 else 0.01
        return at.copy(), 0, False, False, {}


def test_fast_moves_in_a_file_that_marks_its_episodes_are_no_resets(caplog):
    def make():
        return gymnasium.wrappers.TimeLimit(Pushing(), 40)

    turns = iter(range(99))
    whole = recorded(make, lambda seen: seen[:, 2:] + 40 * (next(turns) % 9 > 0), 8)
    wanted = [episode.part(0, 25 + number) for number, episode in enumerate(whole)]
    assert digest(fitted(flat(wanted), make, caplog)[0]) == digest(wanted)


def with_parts(*names):
    """Return the point's episodes as dictionaries, with goal, pos and vel named so."""
    return [
        {
            "observations": dict(zip(names, np.split(e.observations, 3, axis=1), strict=True)),
            "actions": e.actions,
            "terminated": e.terminated,
        }
        for e in played("point")[1]
    ]


def test_a_part_under_another_name_is_matched_if_no_other_is_left():
    assert digest(ail.load_demos(with_parts("x", "pos", "vel"), Point)) == digest(
        played("point")[1]
    )
    with pytest.raises(ail.InputError, match=r"'x': 2.* have \{'goal': 2, 'pos': 2, 'vel': 2\}"):
        ail.load_demos(with_parts("x", "q", "vel"), Point)


class InUnits(gymnasium.Env):
    """A mass whose first position and first action are `scale` times as large, plus `shift`."""

    def __init__(self, scale, shift):
        self.scale, self.shift = np.array([scale, 1, 1, 1]), np.array([shift, 0, 0, 0])
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (4,), float)
        low, high = (self.shift[:2] + side * self.scale[:2] for side in (-1, 1))
        self.action_space = gymnasium.spaces.Box(low, high, dtype=float)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self._at(np.r_[self.np_random.uniform(1, 2, 2), 0, 0]), {}

    def step(self, action):
        position, velocity = np.split((self.seen - self.shift) / self.scale, 2)
        velocity = 0.8 * velocity + 0.2 * (action - self.shift[:2]) / self.scale[:2]
        self.time += 1
        seen = self._at(np.r_[position + 0.1 * velocity, velocity])
        return seen, -np.abs(position).sum(), False, self.time == 30, {}

    def _at(self, state):
        self.seen = state * self.scale + self.shift
        return self.seen


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (1e6, 0), (1, 1e6)])
def test_the_checks_do_not_depend_on_a_columns_units(scale, shift):
    def make():
        return InUnits(scale, shift)

    env, sound = make(), []
    for seed in range(4):
        actions = np.random.default_rng(seed).uniform(-0.9, 0.3, (30, 2))
        actions = actions * [scale, 1] + [shift, 0]
        first = env.reset(seed=seed)[0]
        seen, rewards, *_ = zip(*map(env.step, actions), strict=True)
        sound.append(ail.Episode(np.array([first, *seen]), actions, np.array(rewards)))
    columns = flat(sound)
    findings = {f.topic: f.level for f in check_demos(columns, EnvMaker.of(make))}
    assert (findings["physics"], set(findings.values())) == ("ok", {"ok"})
    unflagged = slips.only(columns, "next_observations")
    assert digest(ail.load_demos(unflagged)) == digest(sound)

    for names in (["actions"], ["observations", "next_observations"]):
        slipped = columns | {name: columns[name].copy() for name in names}
        for name in names:
            slipped[name][:, 0] = shift + 0.9 * (columns[name][:, 0] - shift)
        assert "physics" in problems(slipped, make)
