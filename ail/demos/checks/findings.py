"""Each way in which demonstrations can fail to fit an environment, as a finding in words."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks.replaying import TOLERANCE, Replayed, replay, replay_from_start
from ail.envs.maker import make_env
from ail.envs.names import ADROIT

_VERSIONS = {3: ["Hopper"], 6: ["HalfCheetah", "Walker2d"], 8: ["Ant"], 17: ["Humanoid"]}
"""The bodies that have so many actuators. Each is a task of ours, and Gymnasium's v4 and v5."""
_LEAST_SHARE = 0.25  # real files replay 46% to 100% on their own physics, and none on others
_LEAST_REACH = 0.55  # of the bounds, so that actions in ±1 stand out on a task with ±2
_REWARD_GAP = 0.05
_QUICK, _THOROUGH = (100, 2), (2000, 25)  # transitions, and whole Adroit episodes


class Finding(NamedTuple):
    """What one check saw. Only a `problem` means that the demonstrations do not fit."""

    topic: Literal["shapes", "values", "episodes", "actions", "physics", "rewards", "versions"]
    level: Literal["ok", "unchecked", "note", "differs", "problem"]
    text: str


def examine(episodes: Sequence[Episode], env: Any, *, thorough: bool) -> list[Finding]:
    """Check episodes of flat observations and actions. Only `thorough` tries other simulators."""
    transitions, whole = _THOROUGH if thorough else _QUICK
    findings, own = [check_shapes(episodes, env)], None
    if findings[0].level == "ok":
        findings += [*_values(episodes, env), *_boundaries(episodes, env)]
        if env.name in ADROIT:
            findings += _adroit(episodes[:whole], env)
        else:
            own = replay(env, episodes, transitions)
            findings += _physics(own, env)
        confirmed = any(found[:2] == ("physics", "ok") for found in findings)
        findings += _actions(episodes, env, confirmed=confirmed)
    if thorough:
        findings += _versions(episodes, env, own)
    return findings


def check_shapes(episodes: Sequence[Episode], env: Any) -> Finding:
    """Compare the sizes of an observation and an action with the environment's."""
    seen, taken = episodes[0].observations.shape[1:], episodes[0].actions
    wanted = env.observation_space.shape, env.action_space.shape
    text = f"observations of shape {seen} and "
    text += "no actions" if taken is None else f"actions of shape {taken.shape[1:]}"
    if seen == wanted[0] and (taken is None or taken.shape[1:] == wanted[1]):
        return Finding("shapes", "ok", text)
    return Finding("shapes", "problem", f"{text}, but {env.name} has {wanted[0]} and {wanted[1]}")


def _values(episodes: Sequence[Episode], env: Any) -> Iterator[Finding]:
    if forces := _contact_share(episodes, env):
        text = (
            f"{forces:.0%} of the observations hold contact forces, which are always zero in "
            f"{env.name}, so a discriminator can tell them by those alone. Zero the last "
            f"{env.task.contact_columns} columns, unless observations.columns hides them"
        )
        yield Finding("values", "problem", text)
    else:
        yield Finding("values", "ok", "all are finite")


def _contact_share(episodes: Sequence[Episode], env: Any) -> float:
    if not (columns := getattr(getattr(env, "task", None), "contact_columns", 0)):
        return 0
    return np.concatenate([own.observations[:, -columns:].any(axis=1) for own in episodes]).mean()


def _boundaries(episodes: Sequence[Episode], env: Any) -> Iterator[Finding]:
    lengths, faults = [episode.played for episode in episodes], []
    if env.time_limit and max(lengths) > env.time_limit and env.name not in ADROIT:
        faults.append(
            f"an episode has {max(lengths):,} steps, but {env.name} stops at {env.time_limit:,}. "
            "Flag each episode's last row, or set time_limit"
        )
    if fallen := getattr(env, "has_fallen", None):
        # A few episodes are enough to show a fault in how all were flagged.
        sample = episodes[:: -(-len(episodes) // 20)]
        if through := sum(any(map(fallen, own.observations[1:-1])) for own in sample):
            faults.append(
                f"{through} of {len(sample)} episodes go on from a state where {env.name} has "
                "fallen. Flag each episode's last row, and check the order of the columns"
            )
        # A file that has lost its final observations shows a fall one step early.
        seen = [e for e in episodes if not e.terminated or e.played >= env.time_limit]
        ended = [own for own in seen if own.last_reward is None]
        if wrong := sum(own.terminated != fallen(own.observations[-1]) for own in ended):
            faults.append(
                f"the last observation of {wrong} episodes contradicts their flags. Set terminals "
                "for a fall alone, and timeouts for a time limit"
            )
    elif (
        1
        < sum(e.terminated and e.played == env.time_limit for e in episodes)
        == lengths.count(env.time_limit)
    ):
        faults.append(
            "every episode that lasts to the time limit is flagged as a fall. Set timeouts"
        )
    yield from (Finding("episodes", "problem", fault) for fault in faults)
    if not faults:
        falls = sum(episode.terminated for episode in episodes)
        text = f"{len(lengths):,} of {min(lengths):,} to {max(lengths):,} steps; {falls:,} fall"
        yield Finding("episodes", "ok", text)


def _actions(episodes: Sequence[Episode], env: Any, *, confirmed: bool) -> Iterator[Finding]:
    """Check the actions' scale, of which a replay that has `confirmed` them leaves no doubt."""
    if episodes[0].actions is None:
        yield Finding("actions", "note", "there are none, so reward.inputs must be s or ss")
        return
    actions = np.concatenate([own.actions for own in episodes if own.actions is not None])
    low, high = env.action_space.low, env.action_space.high
    span = f"from {actions.min():.3g} to {actions.max():.3g}"
    beyond = (np.maximum(low - actions, actions - high) > 1e-5).mean()
    bounded = np.isfinite(high - low).all() and (high > low).all()
    reach = (np.abs(actions - (high + low) / 2) / (high - low) * 2).max() if bounded else 1
    if beyond:
        text = f"{beyond:.1%} of the values lie outside {env.name}'s bounds, {span}. "
        if confirmed or beyond < 0.5:
            yield Finding("actions", "note", text + "Training clips them")
        else:
            yield Finding("actions", "problem", text + "Check their scale: training clips them")
    elif reach < _LEAST_REACH and not confirmed:
        text = (
            f"they lie {span}, far inside {env.name}'s bounds of {low.min():.3g} to "
            f"{high.max():.3g}. If they were scaled, give them in the task's own units"
        )
        yield Finding("actions", "problem", text)
    else:
        yield Finding("actions", "ok", span)


def _physics(found: Replayed | None, env: Any) -> Iterator[Finding]:
    if found is None:
        text = "replaying needs actions, and a simulator whose state the observation gives"
        yield Finding("physics", "unchecked", text)
        return
    text = f"{found.share:.0%} of {found.tried:,} transitions replay to within {TOLERANCE:g}"
    if found.share < _LEAST_SHARE:
        text += (
            f" on {env.name}. Unless they were rounded to under five decimals, they come from "
            "another simulator or scale of actions, and a discriminator can tell them from any "
            "policy"
        )
        yield Finding("physics", "problem", text)
        return
    yield Finding("physics", "ok", text)
    if not np.isnan(found.recorded_reward):
        yield _rewards(found.recorded_reward, found.replayed_reward, "a step", env)


def _adroit(episodes: Sequence[Episode], env: Any) -> Iterator[Finding]:
    pairs = [(own, run) for own in episodes if (run := replay_from_start(env, own))]
    if not pairs:
        text = "the file lacks the simulator's states, so its rewards may be on another scale"
        yield Finding("rewards", "note", text)
        return
    # Errors grow once the hand touches something, so only the first steps can be compared.
    errors = [np.abs(run.observations[1] - own.observations[1]).max() for own, run in pairs]
    close = sum(error < 100 * TOLERANCE for error in errors)
    successes = sum(bool(run.succeeded) for _, run in pairs)
    text = f"{close} of {len(pairs)} episodes start to replay alike; {successes} reach the goal"
    yield Finding("physics", "ok" if close / len(pairs) >= _LEAST_SHARE else "problem", text)
    if returns := [
        (own.rewards.sum(), run.total_reward) for own, run in pairs if own.rewards is not None
    ]:
        # A replay can fumble what the recording did not, so the closer half speaks for the scale.
        best = sorted(returns, key=lambda pair: abs(pair[0] - pair[1]))[: -(-len(returns) // 2)]
        recorded, replayed = np.mean(best, axis=0)
        yield _rewards(recorded, replayed, "an episode", env)


def _rewards(recorded: float, replayed: float, each: str, env: Any) -> Finding:
    text = f"{recorded:,.4g} {each} as recorded, and {replayed:,.4g} replayed on {env.name}"
    if abs(recorded - replayed) <= _REWARD_GAP * max(abs(recorded), abs(replayed)) + 1e-3:
        return Finding("rewards", "ok", text)
    text += ". Training does not use them, but a score needs demos.expert_return"
    return Finding("rewards", "differs", text)


def _versions(episodes: Sequence[Episode], env: Any, own: Replayed | None) -> Iterator[Finding]:
    """Name the simulators that replay the transitions, where `env` is not the best of them."""
    actions = episodes[0].actions
    bodies = [] if actions is None else _VERSIONS.get(actions.shape[1], [])
    shares, words = [], []
    for name in (name for body in bodies for name in (body.lower(), f"{body}-v4", f"{body}-v5")):
        with contextlib.closing(make_env(name)) as other:
            found = replay(other, episodes, _QUICK[0] * 5)
            if name == env.name or found is None or found.share < _LEAST_SHARE:
                continue
            fits = check_shapes(episodes, other).level == "ok"
            but = "" if fits and not _contact_share(episodes, other) else ", other observations"
            shares.append(found.share)
            words.append(f"{name} ({found.share:.0%}{but})")
    here = own.share if own else 0
    if shares and max(shares) > here + 0.2:
        text = f"the physics fit {' and '.join(words)}. Use such a task as --env"
        yield Finding("versions", "problem" if own else "note", text)
    elif bodies and own and here < _LEAST_SHARE:
        yield Finding("versions", "note", f"no version of {' or '.join(bodies)} fits either")
