"""Each way in which demonstrations can fail to fit an environment, as a finding in words."""

import collections
import contextlib
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from ail.data.episode import Episode
from ail.demos.checks.jumps import SHUFFLED
from ail.demos.checks.limits import follows_demos
from ail.demos.checks.observations import fault_in_observations
from ail.demos.checks.probe import Probe
from ail.demos.checks.replayer import replayer_of
from ail.demos.checks.replaying import LEAST_SHARE, Replayed, replay, spread, steps_at, telling
from ail.demos.checks.stored_states import repeat, stores_states
from ail.demos.checks.timing import action_lag, explain_better, reward_lag
from ail.demos.checks.wholeness import RARE
from ail.envs.maker import make_env
from ail.envs.protocol import Environment
from ail.tasks import TASKS

_LEAST_REACH = 0.55  # of the bounds, so that actions in ±1 stand out on a task with ±2
_REWARD_GAP = 0.05
_FLUKES = 0.02  # of the steps, which rounding puts on the other side of a bonus's threshold
_QUICK, _THOROUGH = (100, 2), (2000, 25)  # transitions, and episodes from stored states


class Finding(NamedTuple):
    """What one check saw. Only a `problem` means that the demonstrations do not fit."""

    topic: Literal[
        "shapes", "values", "episodes", "actions", "physics", "rewards", "versions", "score"
    ]
    level: Literal["ok", "unchecked", "note", "differs", "problem"]
    text: str


def examine(episodes: Sequence[Episode], probe: Probe, *, thorough: bool) -> list[Finding]:
    """Check episodes that have the task's shapes. Only `thorough` tries other simulators."""
    env, (transitions, whole) = probe.env, _THOROUGH if thorough else _QUICK
    replayed = _replayed(episodes, probe, transitions)
    fault = fault_in_observations(episodes, probe, replayed)
    findings = [Finding("values", "problem" if fault else "ok", fault or "all are finite")]
    findings += [found for found in _boundaries(episodes, env) if not fault or found.level == "ok"]
    # One slip upsets several checks. Only the first that it reaches is told as its cause.
    shuffled = episodes[0].flaw == SHUFFLED
    cause = "the observations" if fault else "the episodes" if shuffled else None

    stored = list(_from_stored_states(episodes[:whole], env)) if stores_states(env) else []
    confirmed = replayed.share >= LEAST_SHARE if replayed else None
    confirmed = stored[0].level == "ok" if stored and stored[0].topic == "physics" else confirmed
    lag = 0 if cause else action_lag(episodes, probe)
    actions = _shifted("actions", lag) if lag else _actions(episodes, probe, confirmed)
    cause = cause or ("the actions" if actions.level == "problem" else None)
    findings += stored or [_physics(replayed, env, cause)]
    if (lag or not cause) and (lag := reward_lag(episodes, probe)):
        findings.append(_shifted("rewards", lag))
    elif replayed and confirmed:
        findings += _replayed_rewards(episodes, probe, transitions)
    others = list(other_versions(episodes, env, replayed)) if thorough and not cause else []
    return [check_shapes(episodes, env), *findings, actions, *others]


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


def other_versions(
    episodes: Sequence[Episode], env: Environment, replayed: Replayed | None
) -> Iterator[Finding]:
    """Name the versions of a task that replay the transitions, where `env` is not the best."""
    versions = ((name, *task.namesakes) for name, task in TASKS.items())
    names = next((names for names in versions if env.name in names), ())
    here, actions, words = replayed.share if replayed else 0, episodes[0].actions, []
    if here > 0.8 or actions is None or actions.shape[1:] != env.action_space.shape:
        return
    for name in (name for name in names if name != env.name):
        with contextlib.closing(make_env(name)) as other:
            size, replayer = other.observation_space.shape[0], replayer_of(other)
            if not replayer or replayer.columns > episodes[0].observations.shape[1]:
                continue
            found = replay(replayer, steps_at(telling(episodes, other, 500)))
        if found and found.share >= max(LEAST_SHARE, here + 0.2):
            but = "" if size == episodes[0].observations.shape[1] else ", other observations"
            words.append(f"{name} ({found.share:.0%}{but})")
    if words:
        text = f"the physics fit {' and '.join(words)}. Use such a task as --env"
        yield Finding("versions", "problem" if replayed else "note", text)


def _replayed(episodes: Sequence[Episode], probe: Probe, count: int) -> Replayed | None:
    found = replay(probe.replayer, steps_at(telling(episodes, probe.env, count)))
    fresh = found and found.share < LEAST_SHARE and _first_steps(episodes, probe)
    return None if fresh and fresh.share >= LEAST_SHARE else found


def _first_steps(episodes: Sequence[Episode], probe: Probe) -> Replayed | None:
    """Replay those if the environment may keep more than is set, as whether a bonus was given.

    That is fresh when an episode starts, so a fault has to show there too.
    """
    if not (probe.replayer and probe.replayer.guessed):
        return None
    firsts = [episode.part(0, min(3, len(episode))) for episode in episodes[:10]]
    return replay(probe.replayer, steps_at(telling(firsts, probe.env, 30)))


def _replayed_rewards(episodes: Sequence[Episode], probe: Probe, count: int) -> list[Finding]:
    def compared(found: Replayed | None) -> list[Finding]:
        pairs = [(step.reward, played.reward) for step, played in found.pairs] if found else []
        return _rewards(pairs, probe.env) if episodes[0].rewards is not None else []

    everywhere = compared(replay(probe.replayer, steps_at(spread(episodes, count))))
    if rewards_differ(everywhere) and (at_first := compared(_first_steps(episodes, probe))):
        return everywhere if rewards_differ(at_first) else []
    return everywhere


def _boundaries(episodes: Sequence[Episode], env: Environment) -> Iterator[Finding]:
    lengths, faults = [episode.played for episode in episodes], []
    if env.time_limit and max(lengths) > env.time_limit and not follows_demos(env):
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
    wrongly = [e.terminated and not env.terminates_at(e.observations[-1]) for e in at_limit]
    if len(at_limit) > 1 and all(wrongly):
        faults.append("every episode that lasts to the time limit is in terminals. Set timeouts")
    yield from (Finding("episodes", "problem", fault) for fault in faults)
    if not faults:
        ended = sum(episode.terminated for episode in episodes)
        text = (
            f"{len(lengths):,} of {min(lengths):,} to {max(lengths):,} steps; {ended:,} terminate"
        )
        yield Finding("episodes", "ok", text)


def _shifted(topic: Literal["actions", "rewards"], lag: int) -> Finding:
    when, held = ("late", "that led to it") if lag > 0 else ("early", "of the following step")
    text = (
        f"the {topic} are stored one row {when}: each row holds the {topic[:-1]} {held}. Shift "
        "them, so that each stands beside the observation that its step starts from"
    )
    return Finding(topic, "problem", text)


def _actions(episodes: Sequence[Episode], probe: Probe, confirmed: bool | None) -> Finding:
    """Check the actions' scale, of which a replay that has `confirmed` them leaves no doubt."""
    if episodes[0].actions is None:
        return Finding("actions", "note", "there are none, so only the observations are imitated")
    actions = np.concatenate([e.actions for e in episodes if e.actions is not None])
    env, span = probe.env, f"from {actions.min():.3g} to {actions.max():.3g}"
    low, high = env.action_space.low, env.action_space.high
    if beyond := (np.maximum(low - actions, actions - high) > 1e-5).mean():
        text = f"{beyond:.1%} of the values lie outside {env.name}'s bounds, {span}. "
        if confirmed or beyond < 0.5:
            return Finding("actions", "note", text + "Training clips them")
        return Finding("actions", "problem", text + "Check their scale: training clips them")
    if confirmed or not (np.isfinite(high - low).all() and (high > low).all()):
        return Finding("actions", "ok", span)
    middle, steps = (high + low) / 2, steps_at(telling(episodes, env, 100))
    reach = (np.abs(actions - middle) / (high - middle)).max()
    # A careful expert also uses little of the range, so the steps have to speak against it too.
    stretched = [middle + (step.action - middle) / (reach or 1) for step in steps]
    if reach < _LEAST_REACH and (confirmed is False or explain_better(stretched, steps, probe)):
        text = (
            f"they lie {span}, far inside {env.name}'s bounds of {low.min():.3g} to "
            f"{high.max():.3g}. If they were scaled, give them in the task's own units"
        )
        return Finding("actions", "problem", text)
    return Finding("actions", "ok", span)


def _physics(found: Replayed | None, env: Environment, cause: str | None) -> Finding:
    if found is None:
        text = "replaying needs actions, and a simulator whose state the observation gives"
        return Finding("physics", "unchecked", text)
    text = f"{found.share:.0%} of {found.tried:,} transitions replay on {env.name}"
    if found.share >= LEAST_SHARE:
        return Finding("physics", "ok", text)
    why = (
        f"The likeliest cause is what is said of {cause}"
        if cause
        else "Unless they were rounded to under five decimals, they come from another simulator, "
        "order of columns or scale of actions, and a discriminator can tell them from any policy"
    )
    return Finding("physics", "problem", f"{text}. {why}")


def _from_stored_states(episodes: Sequence[Episode], env: Environment) -> Iterator[Finding]:
    if not (runs := [run for episode in episodes if (run := repeat(env, episode))]):
        text = "the file lacks the simulator's states, so its rewards may be on another scale"
        yield Finding("rewards", "note", text)
        return
    alike = sum(run.starts_alike for run in runs)
    text = f"{alike} of {len(runs)} episodes start to replay alike"
    yield Finding("physics", "ok" if alike / len(runs) >= LEAST_SHARE else "problem", text)
    pairs = sorted((pair for run in runs for pair in run.rewards), key=lambda p: abs(p[0] - p[1]))
    yield from _rewards(pairs[: len(pairs) - int(_FLUKES * len(pairs))], env)


def _rewards(pairs: Sequence[tuple[float, float]], env: Environment) -> list[Finding]:
    """Compare the mean rewards of some steps, as recorded and as replayed."""
    if not pairs:
        return []
    recorded, replayed = np.mean(pairs, axis=0)
    text = f"{recorded:,.4g} a step as recorded, and {replayed:,.4g} replayed on {env.name}"
    if abs(recorded - replayed) <= _REWARD_GAP * max(abs(recorded), abs(replayed)) + 1e-3:
        return [Finding("rewards", "ok", text)]
    text += ". Training does not use them, but a score needs demos.expert_return"
    return [Finding("rewards", "differs", text)]
