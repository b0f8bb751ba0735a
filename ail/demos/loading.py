"""Load demonstrations, for an environment or on their own. None of this needs JAX."""

import contextlib
import dataclasses
import logging
import math
import os
import pkgutil
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ail.benchmark.score import return_text
from ail.data.episode import Episode
from ail.demos.checks import check_alike
from ail.demos.checks.ends import settle
from ail.demos.checks.findings import Finding, check_shapes, examine, rewards_differ
from ail.demos.checks.jumps import without_zeros
from ail.demos.checks.limits import follows_demos, truncation_of
from ail.demos.checks.probe import Probe
from ail.demos.checks.scale import expert_return
from ail.demos.checks.wholeness import with_flaws
from ail.demos.formats.arrays import read_arrays
from ail.demos.recording import Ends, Recording
from ail.demos.sources import ARRAYS, read_source
from ail.envs.maker import EnvLike, EnvMaker
from ail.envs.protocol import Environment
from ail.errors import InputError, UnsoundError
from ail.tasks import BUNDLED, TASKS, ships

log = logging.getLogger(__name__)


class Fitted(NamedTuple):
    """Demonstrations in an environment's shapes."""

    episodes: list[Episode]
    rewards_differ: bool = False
    """Whether their rewards have proved to be on another scale than the task's, or shifted."""


def load_demos(
    source: Any = BUNDLED,
    env: EnvLike | None = None,
    *,
    env_kwargs: Mapping[str, Any] | None = None,
    mirror: str | None = None,
) -> list[Episode]:
    """Return every episode of a name, a path or arrays, whole.

    Given an environment, flatten them as it is flattened, infer from it what their format does
    not say, and log what does not fit.
    """
    return load_for(source, None if env is None else EnvMaker.of(env, env_kwargs), mirror).episodes


def load_for(source: Any, maker: EnvMaker | None, mirror: str | None = None) -> Fitted:
    """Load demonstrations and make the quick checks. Only a wrong shape is refused."""
    name = _name(source)
    if maker is None:
        return Fitted(settle(_read(source, None, mirror), None, name))
    usual = maker.name not in TASKS or maker.time_limit in (None, TASKS[maker.name].time_limit)
    if ships(maker.name, name) and usual and not maker.changes_a_task:
        # They were recorded on this very task, and the tests put them through every check.
        return Fitted(_read(source, maker.name, mirror).episodes)
    with contextlib.closing(maker.tried()) as env:
        recording = _flattened(_read(source, maker.name, mirror), env, name)
        command = f"`ail demos check {name} --env {maker.name}`"
        more = "" if name == ARRAYS or maker.factory else f" {command} says more."
        if (shapes := check_shapes(recording.episodes, env)).level != "ok":
            raise InputError(f"{name} has {shapes.text}. Check --env and --demos.{more}")
        episodes, findings = _fit(recording, env, name, thorough=False)
    for topic, level, text in findings:
        if level in ("note", "differs"):
            log.warning("%s, %s: %s.", name, topic, text)
        elif level == "problem":
            log.warning("%s DOES NOT FIT, %s: %s.%s", name, topic, text, more)
    return Fitted(episodes, rewards_differ(findings))


def check_demos(source: Any, maker: EnvMaker) -> list[Finding]:
    """Return what every check makes of demonstrations."""
    with contextlib.closing(maker.tried()) as env:
        try:
            recording = _flattened(_read(source, maker.name, None), env, _name(source))
        except UnsoundError as error:
            return [Finding("values", "problem", str(error).rstrip("."))]
        if (shapes := check_shapes(recording.episodes, env)).level != "ok":
            return [shapes]
        episodes, findings = _fit(recording, env, _name(source), thorough=True)
        if ends := env.name in TASKS and TASKS[env.name].score_ends:
            text = f"0 is a return of {ends[0]:g}, and 1 of {ends[1]:g}"
            if returns := [e.total_reward for e in episodes if e.total_reward is not None]:
                text += f". The demonstrations' mean return is {np.mean(returns):,.4g}"
            findings.append(Finding("score", "ok", text))
        elif not rewards_differ(findings) and not follows_demos(env):  # whose limit a run works out
            value, remark = expert_return(episodes, env)
            if value is None:
                findings.append(Finding("score", "note", f"there is none: {remark}"))
            else:
                text = f"the expert's return is {return_text(value)}"
                text += remark and f", which {remark}"
                findings.append(Finding("score", "ok", text))
        return findings


def _fit(
    recording: Recording, env: Environment, name: str, *, thorough: bool
) -> tuple[list[Episode], list[Finding]]:
    """Return episodes as the task would have them, with their flaws, and what the checks find."""
    if env.time_limit == env.own_limit:
        env.time_limit = truncation_of(env, recording.episodes) or env.own_limit
    episodes = settle(recording, probe := Probe(env, recording.episodes), name)
    if list(map(len, episodes)) != list(map(len, recording.episodes)):
        probe = Probe(env, episodes)
    episodes = with_flaws(episodes, probe)
    return episodes, examine(episodes, probe, thorough=thorough)


def _name(source: Any) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else ARRAYS


def _read(source: Any, task: str | None, mirror: str | None) -> Recording:
    if isinstance(source, str | os.PathLike):
        recording = read_source(os.fspath(source), task, mirror)
    else:
        recording = source if isinstance(source, Recording) else read_arrays(source, ARRAYS)
    check_alike(recording.episodes, _name(source))
    return without_zeros(recording, _name(source))


def _flattened(recording: Recording, env: Environment, source: str) -> Recording:
    """Return episodes of vectors, with the parts of an observation in the task's order."""
    columns = _columns_by_name(dict(recording.parts), env, source)

    def flat(episode: Episode) -> Episode:
        seen, taken = (
            None if values is None else values.reshape(len(values), values[0].size)
            for values in (episode.observations, episode.actions)
        )
        assert seen is not None
        return dataclasses.replace(episode, observations=seen[:, columns], actions=taken)

    return _completed(recording._replace(episodes=list(map(flat, recording.episodes))), env)


def _completed(recording: Recording, env: Environment) -> Recording:
    """Return a recording with what its task works out from the states, its ends included."""
    if not ((task := TASKS.get(env.name)) and task.completes):
        return recording
    episodes = list(map(pkgutil.resolve_name(task.completes), recording.episodes))
    if task.terminates:
        return recording._replace(episodes=episodes)
    episodes = [dataclasses.replace(episode, terminated=False) for episode in episodes]
    return recording._replace(episodes=episodes, ends=Ends.FALLS)


def _columns_by_name(sizes: dict[str, int], env: Environment, source: str) -> np.ndarray | slice:
    """Return where the task's parts are. One may go by another name, if no other is left for it."""
    wanted = {name: math.prod(part.shape) for name, part in env.observation_parts.items()}
    if len(sizes) < 2 or len(wanted) < 2 or list(sizes.items()) == list(wanted.items()):
        return slice(None)
    spare = [name for name in sizes if name not in wanted]
    missing = [name for name in wanted if name not in sizes]
    renamed = {missing[0]: spare[0]} if len(spare) == len(missing) == 1 else {}
    names = [renamed.get(name, name) for name in wanted]
    if list(map(sizes.get, names)) != list(wanted.values()):
        raise InputError(
            f"the observations of {source} have parts of the names and sizes {sizes}, but those of "
            f"{env.name} have {wanted}. Save each part under the task's name for it."
        )
    stops = dict(zip(sizes, np.cumsum(list(sizes.values())), strict=True))
    return np.concatenate([np.arange(stops[name] - sizes[name], stops[name]) for name in names])
