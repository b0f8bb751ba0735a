"""Each way in which demonstrations can fail to fit an environment, as a finding in words."""

import collections
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from ail.data.action_range import range_of
from ail.data.episode import Episode
from ail.demos.checks import spread_of, tolerance_of
from ail.demos.checks.limits import follows_demos
from ail.demos.checks.probe import Probe
from ail.demos.checks.replayer import Steps, clipped
from ail.demos.checks.replaying import (
    LEAST_SHARE,
    actions_are_shifted,
    explain_better,
    replayed,
    some,
    telling,
)
from ail.demos.checks.stored_states import repeat, stores_states
from ail.demos.checks.wholeness import RARE
from ail.envs.protocol import Environment

_REWARD_GAP = 0.05
_FLUKES = 0.02  # of the steps, which rounding puts on the other side of a threshold
_QUICK, _THOROUGH = (100, 2), (2000, 25)  # transitions, and episodes from stored states
_SHIFTED = "they are stored one row late or early. Put each beside the observation it follows from"


class Finding(NamedTuple):
    """What one check saw. Only a `problem` means that the demonstrations do not fit."""

    topic: Literal["shapes", "values", "episodes", "actions", "physics", "rewards", "score"]
    level: Literal["ok", "unchecked", "note", "differs", "problem"]
    text: str


def examine(episodes: Sequence[Episode], probe: Probe, *, thorough: bool) -> list[Finding]:
    """Check episodes that have the task's shapes. `thorough` replays more of them."""
    env, (count, whole) = probe.env, _THOROUGH if thorough else _QUICK
    rows = np.union1d(some(probe.times >= 0, count), some(np.r_[probe.times[1:] == 0, True], 3))
    steps = probe.steps.at(rows)  # with some last ones, where a sparse reward is paid
    if stores_states(env):
        physics = list(_from_stored_states(episodes[:whole], env))
    else:
        physics = [_also_at_first(_physics, telling(probe, count), probe)]
    confirmed = any(finding[:2] == ("physics", "ok") for finding in physics)
    if probe.acted and episodes[0].rewards is not None:
        if _rewards_are_shifted(probe):
            physics.append(Finding("rewards", "problem", _SHIFTED))
        elif confirmed and probe.replayer:
            physics.append(_also_at_first(_replayed_rewards, steps, probe))
    found = [check_shapes(episodes, env), _values(steps, probe), _boundaries(episodes, env)]
    return [*found, *physics, _actions(probe, confirmed)]


def rewards_differ(findings: Sequence[Finding]) -> bool:
    """Whether the findings show that recorded rewards are not those of their steps."""
    return any(f.topic == "rewards" and f.level in ("differs", "problem") for f in findings)


def check_shapes(episodes: Sequence[Episode], env: Environment) -> Finding:
    """Compare the sizes of an observation and an action with the environment's.

    A discrete action has no nearest one to be clipped to, so each must be one of the task's.
    """
    space = range_of(env.action_space)
    seen, taken = episodes[0].observations.shape[1:], episodes[0].actions
    wanted = env.observation_space.shape, space.low.shape
    text = f"observations of shape {seen} and "
    text += "no actions" if taken is None else f"actions of shape {taken.shape[1:]}"
    if seen != wanted[0] or (taken is not None and taken.shape[1:] != wanted[1]):
        text += f", but {env.name} has {wanted[0]} and {wanted[1]}"
        return Finding("shapes", "problem", text + ", of integers" * space.discrete)
    for number, episode in enumerate(episodes if space.discrete and taken is not None else ()):
        actions = np.asarray(episode.actions, float)
        if len(odd := actions[(space.clip(actions) != actions).any(axis=1)]):
            action = ", ".join(f"{value:.8g}" for value in odd[0])
            text = f"the action {action} in episode {number}, but {env.name} has {env.action_space}"
            return Finding("actions", "problem", text)
    return Finding("shapes", "ok", text)


def _values(steps: Steps, probe: Probe) -> Finding:
    env, rows = probe.env, probe.steps.successors
    parts = env.observation_parts.values()
    low, high = (
        np.concatenate([np.full(p.shape, getattr(p, side, edge), float).ravel() for p in parts])
        for side, edge in (("low", -np.inf), ("high", np.inf))
    )
    slack = 0.01 * probe.spread + probe.tolerance
    here, there = (
        ((seen < low - slack) | (seen > high + slack)).any(0)
        for seen in (rows, probe.own.successors)
    )
    odd = here & ~there  # a task need not keep to its own space
    text = "lie outside the observation space, as when they are standardised or in another order"
    if probe.replayer and probe.acted and not odd.any():
        # Compare the same steps: an expert may never touch what a random policy does, or only it.
        played = probe.replayer.replay(steps).successors
        reached = probe.reaches(played, steps.successors)
        differ = (np.abs(played - steps.successors) > 10 * probe.tolerance)[reached].sum(axis=0)
        one_sided = (rows != rows[0]).any(0) != (played[reached] != played[reached][:1]).any(0)
        odd = one_sided & (differ > max(1, _FLUKES * reached.sum()))
        text = "are constant on one side only, as contact forces are in some versions"
    if not odd.any():
        return Finding("values", "ok", "all are finite")
    columns = np.array2string(np.flatnonzero(odd), threshold=6, separator=", ")
    remedy = f"Record them as {env.name} gives them, or hide the last with observations.columns"
    return Finding("values", "problem", f"the columns {columns} {text}. {remedy}")


def _boundaries(episodes: Sequence[Episode], env: Environment) -> Finding:
    lengths, faults = [episode.played for episode in episodes], []
    if env.time_limit and max(lengths) > env.time_limit and not follows_demos(env):
        faults.append(f"one has {max(lengths):,} steps, but time_limit is {env.time_limit:,}")
    flaws = collections.Counter(episode.flaw for episode in episodes if episode.flaw)
    flawed = [f"{n:,} of {len(episodes):,} {flaw}" for flaw, n in flaws.most_common(2)]
    faults += flawed if flaws.total() > RARE * len(episodes) else []
    at_limit = [episode for episode in episodes if episode.played == env.time_limit]
    wrongly = [e.terminated and not env.terminates_at(e.observations[-1]) for e in at_limit]
    if len(at_limit) > 1 and all(wrongly):
        faults.append("all that last to the time limit are in terminals")
    if faults:
        remedy = "Save whole episodes in order, with terminals and timeouts on their last rows"
        return Finding("episodes", "problem", f"{'; '.join(faults)}. {remedy}")
    ended = sum(episode.terminated for episode in episodes)
    text = f"{len(lengths):,} of {min(lengths):,} to {max(lengths):,} steps; {ended:,} terminate"
    return Finding("episodes", "note" if flawed else "ok", "; ".join([text, *flawed]))


def _actions(probe: Probe, confirmed: bool) -> Finding:
    """Check the actions' scale, of which a replay that has `confirmed` them leaves no doubt."""
    if not probe.acted:
        return Finding("actions", "note", "there are none, so only the observations are imitated")
    if actions_are_shifted(probe):
        return Finding("actions", "problem", _SHIFTED)
    env, actions = probe.env, probe.steps.actions
    span = f"from {actions.min():.3g} to {actions.max():.3g}"
    if range_of(env.action_space).discrete:
        return Finding("actions", "ok", span)
    if beyond := (np.abs(clipped(actions, env) - actions) > tolerance_of(actions)).mean():
        text = f"{beyond:.1%} of the values lie outside {env.name}'s bounds, {span}. "
        if confirmed or beyond < 0.5:
            return Finding("actions", "note", text + "Training clips them")
        return Finding("actions", "problem", text + "Check their scale: training clips them")
    low, high = env.action_space.low.astype(float), env.action_space.high.astype(float)
    if not confirmed and np.isfinite(high - low).all() and (high > low).all():
        middle, steps = (high + low) / 2, telling(probe, 100)
        reach = (np.abs(actions - middle) / (high - middle)).max()
        # A careful expert also uses little of the range, so the steps have to speak against it too.
        if 0 < reach < 0.55 and explain_better(
            middle + (steps.actions - middle) / reach, steps, probe
        ):
            text = f"they lie {span}, far inside {env.name}'s bounds. Give them in its own units"
            return Finding("actions", "problem", text)
    return Finding("actions", "ok", span)


def _also_at_first(check: Callable[..., Finding], steps: Steps, probe: Probe) -> Finding:
    """Where a task may keep more than is set, as a bonus, a fault must show in fresh episodes."""
    found, first = check(steps, probe), probe.steps.at(some(probe.times < 3, 30))
    doubted = found.level != "ok" and probe.replayer and probe.replayer.guessed
    if doubted and check(first, probe).level == "ok":
        return Finding(found.topic, "unchecked", "the task keeps more state than it shows")
    return found


def _physics(steps: Steps, probe: Probe) -> Finding:
    if (reached := replayed(steps, probe)) is None:
        text = "replaying needs actions, and a simulator whose state the observation gives"
        return Finding("physics", "unchecked", text)
    text = f"{reached.mean():.0%} of {len(reached):,} transitions replay on {probe.env.name}"
    if reached.mean() >= LEAST_SHARE:
        return Finding("physics", "ok", text)
    others = (
        "".join(f", perhaps {name}" for name in probe.task.namesakes[-1:]) if probe.task else ""
    )
    text += (
        f", so a discriminator can tell them from any policy. Check the task's version{others}, "
        "the units and order of the columns, and that the rows were not rounded, thinned or shifted"
    )
    return Finding("physics", "problem", text)


def _replayed_rewards(steps: Steps, probe: Probe) -> Finding:
    return _rewards(np.c_[steps.rewards, _paid(steps, probe)], probe.env)


def _paid(steps: Steps, probe: Probe) -> np.ndarray:
    """Return the task's rewards for some steps, and NaN for those that do not replay."""
    assert probe.replayer
    played, within = probe.replayer.replay(steps), clipped(steps.actions, probe.env)
    paid = np.where(probe.reaches(played.successors, steps.successors), played.rewards, np.nan)
    # An action beyond the bounds may have been charged for as recorded, or as clipped.
    for row in np.flatnonzero((within != steps.actions).any(axis=1)):
        both = paid[row], probe.replayer.play(steps.observations[row], within[row])[0]
        paid[row] = min(both, key=lambda reward: abs(reward - steps.rewards[row]))
    return paid


def _rewards_are_shifted(probe: Probe) -> bool:
    rewards, times = probe.steps.rewards, probe.times
    if not probe.replayer:  # then look for a dummy first reward, which the task does not give
        dummy = not rewards[times == 0].any() and rewards[times == 1].all()
        return bool(dummy and probe.own.rewards.all())
    if not len(rows := some(np.r_[times[1:] > 1, False], 30)):  # with a step on either side
        return False
    paid = _paid(probe.steps.at(rows), probe)
    here, *there = (np.nansum(np.abs(np.roll(rewards, lag)[rows] - paid)) for lag in (0, 1, -1))
    return bool(min(there) < 0.1 * here and here > 1e-3 * spread_of(rewards))


def _from_stored_states(episodes: Sequence[Episode], env: Environment) -> Iterator[Finding]:
    if not (runs := [run for episode in episodes if (run := repeat(env, episode))]):
        text = "the file lacks the simulator's states, so its rewards may be on another scale"
        yield Finding("rewards", "note", text)
        return
    alike = sum(run.starts_alike for run in runs)
    text = f"{alike} of {len(runs)} episodes start to replay alike"
    yield Finding("physics", "ok" if alike / len(runs) >= LEAST_SHARE else "problem", text)
    pairs = sorted((pair for run in runs for pair in run.rewards), key=lambda p: abs(p[0] - p[1]))
    if pairs:
        yield _rewards(np.array(pairs[: len(pairs) - int(_FLUKES * len(pairs))]), env)


def _rewards(pairs: np.ndarray, env: Environment) -> Finding:
    """Compare the mean rewards of some steps, as recorded and as replayed."""
    pairs = pairs[~np.isnan(pairs[:, 1])]
    recorded, played = pairs.sum(axis=0) / max(1, len(pairs))
    text = f"{recorded:,.4g} a step as recorded, and {played:,.4g} replayed on {env.name}"
    slack = _REWARD_GAP * max(abs(recorded), abs(played)) + 1e-3 * np.abs(pairs).max(initial=0)
    if abs(recorded - played) <= slack:
        return Finding("rewards", "ok", text)
    text += ". Training does not use them, but a score needs demos.expert_return"
    return Finding("rewards", "differs", text)
