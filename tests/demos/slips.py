"""Environments as users write them, their experts, and the slips that people make in saving."""

import functools

import gymnasium
import numpy as np
from gymnasium import spaces

import ail
from ail.envs.rollout import roll_out


class Point(gymnasium.Env):
    """Push a mass to a goal. It truncates at 60 steps, and declares no limit.

    With `noise`, no transition replays. With `endless`, a new goal follows each one reached.
    """

    action_space = spaces.Box(-1, 1, (2,))
    observation_space = spaces.Dict(
        [(key, spaces.Box(-size, size, (2,), float)) for key, size in (("pos", 9), ("vel", 2))]
        + [("goal", spaces.Box(-3, 3, (2,), float))]
    )

    def __init__(self, noise=0.0, endless=False):
        self.noise, self.endless = noise, endless

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.pos, self.vel, self.time = self.np_random.uniform(-0.2, 0.2, 2), np.zeros(2), 0
        self.goal = self.np_random.uniform(1, 3, 2)
        return self._observe(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.vel = 0.8 * self.vel + 0.2 * action + self.noise * self.np_random.normal(size=2)
        self.pos, self.time = self.pos + 0.1 * self.vel, self.time + 1
        distance = np.linalg.norm(self.goal - self.pos)
        if (reached := distance < 0.2) and self.endless:
            self.goal = self.np_random.uniform(1, 3, 2)
        return (
            self._observe(),
            20 * reached - distance,
            reached and not self.endless,
            self.time >= 60,
            {},
        )

    def _observe(self):
        return {"pos": self.pos, "vel": self.vel, "goal": self.goal}


def _to_goal(seen):
    return 3 * (seen[:, :2] - seen[:, 2:4]) - seen[:, 4:]


def _swing_up(seen):
    cos, sin, speed = seen.T
    energy = speed**2 / 2 + 15 * (cos - 1)
    return np.where(cos > 0.85, -10 * sin - 2 * speed, -energy * np.sign(speed + 1e-9))[:, None]


TASKS = {
    "point": (Point, _to_goal),
    "noisy": (functools.partial(Point, noise=0.003), _to_goal),
    "endless": (functools.partial(Point, endless=True), _to_goal),
    "pendulum": ("Pendulum-v1", _swing_up),
    "car": ("MountainCarContinuous-v0", lambda seen: 2 * np.sign(seen[:, 1:] + 1e-9)),
    "hopper": ("hopper", lambda seen: 0.1 * np.sin(seen[:, 5:8] * 9)),
}


@functools.cache
def played(task, count=4, seed=0):
    """Return the environment of a task, and whole episodes of its expert, a little unsteady."""
    env, policy = TASKS[task]
    space, random = ail.make_env(env).action_space, np.random.default_rng(seed)

    def act(seen):
        action = policy(seen) + 0.3 * random.normal(size=(len(seen), *space.shape))
        return np.clip(action, space.low, space.high).astype(np.float32)

    runs = roll_out(lambda: ail.make_env(env), act, range(1000 + seed, 1000 + seed + count))
    return env, [run.to_episode() for run in runs]


def only(columns, *names):
    return {name: columns[name] for name in ("observations", "actions", "rewards", *names)}


def rows(columns, chosen):
    return {name: values[chosen] for name, values in columns.items()}


def dones(columns):
    return columns["terminals"] | columns["timeouts"]


def stops(columns):
    return np.flatnonzero(dones(columns)) + 1


def lengths(columns):
    return np.diff(stops(columns), prepend=0)


def times(columns):
    return np.concatenate([np.arange(length) for length in lengths(columns)])


def padded(columns, filler=0):
    valid = np.arange(lengths(columns).max() + 5) < lengths(columns)[:, None]
    stacked = {}
    for name, values in only(columns).items():
        stacked[name] = np.full((*valid.shape, *values.shape[1:]), filler, values.dtype)
        stacked[name][valid] = values
    return stacked, valid


def after_each_end(columns, **row):
    """Insert a row after each episode's last: the given values for each, or else zeros."""
    return {
        name: np.insert(values, stops(columns), row.get(name, 0), axis=0)
        for name, values in columns.items()
    }


def rlds_rows(c):
    more = after_each_end(only(c, "terminals", "timeouts"), observations=_finals(c))
    last = np.r_[False, dones(more)[:-1]]
    terminal = np.r_[False, more["terminals"][:-1]]
    return only(more) | {"is_first": np.roll(last, 1), "is_last": last, "is_terminal": terminal}


def reset_as_step(c):
    resets = c["observations"][stops(c) % stops(c)[-1]]
    return rows(after_each_end(c, observations=_finals(c), next_observations=resets), slice(-1))


def reset_as_successor(c):
    successors = np.roll(c["observations"], -1, axis=0)
    return only(c) | {"next_observations": successors, "dones": dones(c)}


def flag_stays_on(c):
    flags = {name: c[name][dones(c)] for name in ("terminals", "timeouts")}
    return after_each_end(c, observations=_finals(c), next_observations=_finals(c) * 1.01, **flags)


def late(c, name):
    values = np.roll(c[name], 1, axis=0)
    values[times(c) == 0] = 0
    return c | {name: values}


def _finals(c):
    return c["next_observations"][dones(c)]


def _order(c):
    return np.random.default_rng(0).permutation(len(c["rewards"]))


def _left(c):
    return lengths(c).repeat(lengths(c)) - times(c)


READ = {
    "clean": lambda c: c,
    "no successors": lambda c: only(c, "terminals", "timeouts"),
    "ends": lambda c: only(c) | {"episode_ends": stops(c)},
    "last indices": lambda c: only(c) | {"ends": stops(c) - 1},
    "lengths": lambda c: only(c) | {"traj_lengths": lengths(c)},
    "lengths and final rows": lambda c: (
        only(c) | {"observations": rlds_rows(c)["observations"], "lengths": lengths(c)}
    ),
    "step numbers": lambda c: only(c, "terminals") | {"timestep": times(c)},
    "padded, with lengths": lambda c: padded(c)[0] | {"lengths": lengths(c)},
    "padded, with a mask": lambda c: padded(c, 7)[0] | {"mask": padded(c)[1]},
    "padded with NaN": lambda c: padded(c, np.nan)[0],
    "padded with zeros": lambda c: padded(c)[0],
    "time first": lambda c: {
        name: values.swapaxes(0, 1)
        for name, values in (padded(c)[0] | {"valid": padded(c)[1]}).items()
    },
    "absorbing and last": lambda c: (
        only(c, "next_observations") | {"absorbing": 1.0 * c["terminals"], "last": 1.0 * dones(c)}
    ),
    "masks": lambda c: (
        only(c, "next_observations")
        | {"masks": 1.0 - c["terminals"], "dones_float": 1.0 * dones(c)}
    ),
    "rlds rows": rlds_rows,
    "unused rows": lambda c: {k: np.concatenate([v, np.zeros_like(v[:50])]) for k, v in c.items()},
    "reset as step": reset_as_step,
    "reset as successor": reset_as_successor,
}
"""Layouts and slips from which the right episodes can be had."""

FLAGGED = {
    "tails": (lambda c: rows(c, _left(c) <= 12), "only tails were kept"),
    "shuffled": (lambda c: rows(only(c, "terminals"), _order(c)), "shuffled"),
    "shuffled, with successors": (lambda c: rows(c, _order(c)), "shuffled"),
    "reversed": (lambda c: rows(c, slice(None, None, -1)), "shuffled"),
    "flag stays on": (flag_stays_on, "after an end"),
    "late actions": (lambda c: late(c, "actions"), "actions: they are stored one row late"),
    "late rewards": (lambda c: late(c, "rewards"), "rewards: they are stored one row late"),
    "standardised": (
        lambda c: (
            c
            | {
                name: (c[name] - c["observations"].mean(axis=0)) / c["observations"].std(axis=0)
                for name in ("observations", "next_observations")
            }
        ),
        "standardised",
    ),
}
"""Slips that can only be named, each with words that do."""

MORE = {
    "no flags": only,
    "one flag lost": lambda c: (
        only(c) | {name: c[name] & (np.cumsum(dones(c)) != 2) for name in ("terminals", "timeouts")}
    ),
    "terminals lost": lambda c: c | {"terminals": np.zeros_like(c["terminals"])},
    "rows missing": lambda c: rows(
        only(c, "terminals", "timeouts"), (times(c) < 5) | (times(c) > 14)
    ),
    "chunks": lambda c: c | {"timeouts": c["timeouts"] | (times(c) % 10 == 9) & ~c["terminals"]},
    "heads": lambda c: rows(c, times(c) < np.median(lengths(c))),
    "thinned": lambda c: rows(c, _left(c) % 4 == 1),
    "reset as step, no successors": lambda c: only(reset_as_step(c), "terminals", "timeouts"),
}
"""Slips that may be mended or not, but must never give a wrong return."""
