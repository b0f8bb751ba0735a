"""Each way in which demonstrations can fail to fit an environment, as a finding in words."""

import collections
import contextlib
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks.adroit import mean_rewards
from ail.demos.checks.jumps import SHUFFLED
from ail.demos.checks.observations import contact_share, fault_in_observations
from ail.demos.checks.placing import TOLERANCE
from ail.demos.checks.probe import Probe
from ail.demos.checks.replaying import (
    LEAST_SHARE,
    Replayed,
    replay,
    replay_from_start,
    replay_steps,
    spread,
    step_at,
)
from ail.demos.checks.timing import action_lag, reward_lag
from ail.demos.checks.wholeness import RARE, with_flaws
from ail.envs.maker import make_env
from ail.envs.names import ADROIT
from ail.envs.protocol import Environment

_VERSIONS = {3: ["Hopper"], 6: ["HalfCheetah", "Walker2d"], 8: ["Ant"], 17: ["Humanoid"]}
"""The bodies that have so many actuators. Each is a task of ours, and Gymnasium's v4 and v5."""
_LEAST_REACH = 0.55  # of the bounds, so that actions in ±1 stand out on a task with ±2
_REWARD_GAP = 0.05
_QUICK, _THOROUGH = (100, 2), (2000, 25)  # transitions, and whole Adroit episodes
_WHEN = {1: "late", -1: "early"}


class Finding(NamedTuple):
    """What one check saw. Only a `problem` means that the demonstrations do not fit."""

    topic: Literal[
        "shapes", "values", "episodes", "actions", "physics", "rewards", "versions", "score"
    ]
    level: Literal["ok", "unchecked", "note", "differs", "problem"]
    text: str


def examine(
    episodes: Sequence[Episode], env: Environment, *, thorough: bool, probe: Probe | None = None
) -> list[Finding]:
    """Check episodes of flat observations and actions. Only `thorough` tries other simulators.

    A `probe` is the one with which the episodes' flaws have been marked already.
    """
    transitions, whole = _THOROUGH if thorough else _QUICK
    findings = [check_shapes(episodes, env)]
    if findings[0].level != "ok":
        return findings + list(_versions(episodes, env, None) if thorough else [])
    if probe is None:
        episodes = with_flaws(episodes, probe := Probe(env))

    replayed = _replayed(episodes, probe, transitions)
    fault = fault_in_observations(episodes, probe, replayed)
    findings.append(Finding("values", "problem" if fault else "ok", fault or "all are finite"))
    # One slip upsets several checks. Only the first that it reaches is told as its cause.
    cause = "the observations" if fault else None
    findings += [found for found in _boundaries(episodes, env) if not fault or found.level == "ok"]
    if episodes[0].flaw == SHUFFLED:
        cause = cause or "the order of the rows"

    lag = 0 if cause else action_lag(episodes, probe)
    if env.name in ADROIT:
        simulated = list(_adroit(episodes[:whole], env, 2 * transitions))
        confirmed = simulated[0][:2] == ("physics", "ok")
    else:
        confirmed = bool(replayed and replayed.share >= LEAST_SHARE)
    actions = _shifted("actions", lag) if lag else _actions(episodes, env, confirmed=confirmed)
    if actions.level == "problem":
        cause = cause or "the actions"
    if env.name not in ADROIT:
        simulated = list(_physics(replayed, env, cause))
    if (lag or not cause) and (lag := reward_lag(episodes, probe)):
        simulated = [found for found in simulated if found.topic != "rewards"]
        simulated.append(_shifted("rewards", lag))
    findings += [*simulated, actions]
    if thorough and not cause:
        findings += _versions(episodes, env, replayed)
    return findings


def rewards_differ(findings: Sequence[Finding]) -> bool:
    """Whether the findings show that recorded rewards are not those of their steps."""
    return any(f.topic == "rewards" and f.level in ("differs", "problem") for f in findings)


def check_shapes(episodes: Sequence[Episode], env: Environment) -> Finding:
    """Compare the sizes of an observation and an action with the environment's."""
    seen, taken = episodes[0].observations.shape[1:], episodes[0].actions
    wanted = env.observation_space.shape, env.action_space.shape
    text = f"observations of shape {seen} and "
    text += "no actions" if taken is None else f"actions of shape {taken.shape[1:]}"
    if seen == wanted[0] and (taken is None or taken.shape[1:] == wanted[1]):
        return Finding("shapes", "ok", text)
    return Finding("shapes", "problem", f"{text}, but {env.name} has {wanted[0]} and {wanted[1]}")


def _replayed(episodes: Sequence[Episode], probe: Probe, count: int) -> Replayed | None:
    found = replay_steps(probe.placer, [step_at(*place) for place in spread(episodes, count)])
    if not (found and probe.placer and probe.placer.guessed):
        return found
    # The environment may keep more than was placed, such as whether a bonus has been given. That is
    # fresh in an episode's first steps, so a fault has to show in those too.
    early = [step_at(e, time) for e in episodes[:10] for time in range(min(3, len(e)))]
    if not (first := replay_steps(probe.placer, early)) or first.share < LEAST_SHARE:
        return found
    if found.share < LEAST_SHARE:
        return None
    if all(abs(step.reward - played.reward) <= 10 * TOLERANCE for step, played in first.pairs):
        agree = _rewards(found.recorded_reward, found.replayed_reward, probe.env).level == "ok"
        return found if agree else found._replace(recorded_reward=np.nan)
    return found


def _boundaries(episodes: Sequence[Episode], env: Environment) -> Iterator[Finding]:
    lengths, faults = [episode.played for episode in episodes], []
    if env.time_limit and max(lengths) > env.time_limit and env.name not in ADROIT:
        faults.append(
            f"an episode has {max(lengths):,} steps, but {env.name} stops at {env.time_limit:,}. "
            "Flag each episode's last row, or set time_limit"
        )
    flaws = collections.Counter(episode.flaw for episode in episodes if episode.flaw)
    if flaws:
        text = "; ".join(f"{n:,} of {len(episodes):,} {flaw}" for flaw, n in flaws.most_common(2))
        if flaws.total() <= RARE * len(episodes):
            yield Finding("episodes", "note", text)
        else:
            faults.append(
                f"{text}. Save whole episodes in order, with terminals set for a termination alone "
                "and timeouts for a time limit"
            )
    at_limit = [episode for episode in episodes if episode.played == env.time_limit]
    unjudged = env.terminates_at(episodes[0].observations[-1]) is None
    if unjudged and len(at_limit) > 1 and all(episode.terminated for episode in at_limit):
        faults.append("every episode that lasts to the time limit is in terminals. Set timeouts")
    yield from (Finding("episodes", "problem", fault) for fault in faults)
    if not faults:
        ended = sum(episode.terminated for episode in episodes)
        text = (
            f"{len(lengths):,} of {min(lengths):,} to {max(lengths):,} steps; {ended:,} terminate"
        )
        yield Finding("episodes", "ok", text)


def _shifted(topic: Literal["actions", "rewards"], lag: int) -> Finding:
    held = "that led to its observation" if lag > 0 else "of the following step"
    return Finding(
        topic,
        "problem",
        f"the {topic} are stored one row {_WHEN[lag]}: each row holds the {topic[:-1]} {held}. "
        f"Shift them by one row, so that each stands beside the observation that its step starts "
        "from",
    )


def _actions(episodes: Sequence[Episode], env: Environment, *, confirmed: bool) -> Finding:
    """Check the actions' scale, of which a replay that has `confirmed` them leaves no doubt."""
    if episodes[0].actions is None:
        return Finding("actions", "note", "there are none, so only the observations are imitated")
    actions = np.concatenate([e.actions for e in episodes if e.actions is not None])
    low, high = env.action_space.low, env.action_space.high
    span = f"from {actions.min():.3g} to {actions.max():.3g}"
    beyond = (np.maximum(low - actions, actions - high) > 1e-5).mean()
    bounded = np.isfinite(high - low).all() and (high > low).all()
    reach = (np.abs(actions - (high + low) / 2) / (high - low) * 2).max() if bounded else 1
    if beyond:
        text = f"{beyond:.1%} of the values lie outside {env.name}'s bounds, {span}. "
        if confirmed or beyond < 0.5:
            return Finding("actions", "note", text + "Training clips them")
        return Finding("actions", "problem", text + "Check their scale: training clips them")
    if reach < _LEAST_REACH and not confirmed:
        text = (
            f"they lie {span}, far inside {env.name}'s bounds of {low.min():.3g} to "
            f"{high.max():.3g}. If they were scaled, give them in the task's own units"
        )
        return Finding("actions", "problem", text)
    return Finding("actions", "ok", span)


def _physics(found: Replayed | None, env: Environment, cause: str | None) -> Iterator[Finding]:
    if found is None:
        text = "replaying needs actions, and a simulator whose state the observation gives"
        yield Finding("physics", "unchecked", text)
        return
    text = f"{found.share:.0%} of {found.tried:,} transitions replay to within {TOLERANCE:g}"
    if found.share < LEAST_SHARE:
        text += f" on {env.name}. " + (
            f"The likeliest cause is what is said of {cause}"
            if cause
            else "Unless they were rounded to under five decimals, they come from another "
            "simulator or scale of actions, and a discriminator can tell them from any policy"
        )
        yield Finding("physics", "problem", text)
        return
    yield Finding("physics", "ok", text)
    if not np.isnan(found.recorded_reward):
        yield _rewards(found.recorded_reward, found.replayed_reward, env)


def _adroit(episodes: Sequence[Episode], env: Environment, steps: int) -> Iterator[Finding]:
    pairs = [(episode, run) for episode in episodes if (run := replay_from_start(env, episode))]
    if not pairs:
        text = "the file lacks the simulator's states, so its rewards may be on another scale"
        yield Finding("rewards", "note", text)
        return
    # Errors grow once the hand touches something, so only the first steps can be compared.
    errors = [np.abs(run.observations[1] - e.observations[1]).max() for e, run in pairs]
    close = sum(error < 100 * TOLERANCE for error in errors)
    successes = sum(bool(run.succeeded) for _, run in pairs)
    text = f"{close} of {len(pairs)} episodes start to replay alike; {successes} reach the goal"
    yield Finding("physics", "ok" if close / len(pairs) >= LEAST_SHARE else "problem", text)
    if means := mean_rewards(pairs, env, steps):
        yield _rewards(*means, env)


def _rewards(recorded: float, replayed: float, env: Environment) -> Finding:
    text = f"{recorded:,.4g} a step as recorded, and {replayed:,.4g} replayed on {env.name}"
    if abs(recorded - replayed) <= _REWARD_GAP * max(abs(recorded), abs(replayed)) + 1e-3:
        return Finding("rewards", "ok", text)
    text += ". Training does not use them, but a score needs demos.expert_return"
    return Finding("rewards", "differs", text)


def _versions(
    episodes: Sequence[Episode], env: Environment, replayed: Replayed | None
) -> Iterator[Finding]:
    """Name the simulators that replay the transitions, where `env` is not the best of them."""
    actions = episodes[0].actions
    bodies = [] if actions is None else _VERSIONS.get(actions.shape[1], [])
    shares, words = [], []
    for name in (name for body in bodies for name in (body.lower(), f"{body}-v4", f"{body}-v5")):
        with contextlib.closing(make_env(name)) as other:
            found = replay(other, episodes, _QUICK[0] * 5)
            if name == env.name or found is None or found.share < LEAST_SHARE:
                continue
            fits = check_shapes(episodes, other).level == "ok"
            but = "" if fits and not contact_share(episodes, other) else ", other observations"
            shares.append(found.share)
            words.append(f"{name} ({found.share:.0%}{but})")
    here = replayed.share if replayed else 0
    if shares and max(shares) > here + 0.2:
        text = f"the physics fit {' and '.join(words)}. Use such a task as --env"
        yield Finding("versions", "problem" if replayed else "note", text)
    elif bodies and replayed and here < LEAST_SHARE:
        yield Finding("versions", "note", f"no version of {' or '.join(bodies)} fits either")
