"""Load demonstrations, for an environment or on their own. None of this needs JAX."""

import contextlib
import dataclasses
import logging
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from ail.data.episode import Episode
from ail.demos.checks import check_alike
from ail.demos.checks.ends import settle
from ail.demos.checks.findings import Finding, check_shapes, examine, rewards_differ
from ail.demos.checks.limits import truncation_of
from ail.demos.checks.probe import Probe
from ail.demos.checks.scale import expert_return
from ail.demos.checks.wholeness import with_flaws
from ail.demos.formats.arrays import read_arrays
from ail.demos.recording import Recording
from ail.demos.sources import ARRAYS, BUNDLED, read_source
from ail.envs.maker import EnvLike, EnvMaker
from ail.envs.names import ADROIT
from ail.envs.protocol import Environment
from ail.envs.tasks import TIME_LIMIT
from ail.errors import InputError, UnsoundError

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
    if name == BUNDLED and not maker.changes_a_task and maker.time_limit in (None, TIME_LIMIT):
        # They were recorded on this very task, and the tests put them through every check.
        return Fitted(_read(source, maker.name, mirror).episodes)
    with contextlib.closing(maker.tried()) as env:
        recording = _flattened(_read(source, maker.name, mirror))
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
            recording = _flattened(_read(source, maker.name, None))
        except UnsoundError as error:
            return [Finding("values", "problem", str(error).rstrip("."))]
        if check_shapes(recording.episodes, env).level != "ok":
            return examine(recording.episodes, env, thorough=True)
        episodes, findings = _fit(recording, env, _name(source), thorough=True)
        if not rewards_differ(findings) and env.name not in ADROIT:  # whose limit a run works out
            value, remark = expert_return(episodes, env)
            if value is None:
                findings.append(Finding("score", "note", f"there is none: {remark}"))
            else:
                text = f"the expert's return is {value:,.1f}" + (remark and f", which {remark}")
                findings.append(Finding("score", "ok", text))
        return findings


def _fit(
    recording: Recording, env: Environment, name: str, *, thorough: bool
) -> tuple[list[Episode], list[Finding]]:
    """Return episodes as the task would have them, with their flaws, and what the checks find."""
    env.time_limit = env.time_limit or truncation_of(env, recording.episodes)
    probe = Probe(env)
    episodes = with_flaws(settle(recording, env, name, probe), probe)
    return episodes, examine(episodes, env, thorough=thorough, probe=probe)


def _name(source: Any) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else ARRAYS


def _read(source: Any, task: str | None, mirror: str | None) -> Recording:
    if isinstance(source, str | os.PathLike):
        recording = read_source(os.fspath(source), task, mirror)
    else:
        recording = source if isinstance(source, Recording) else read_arrays(source, ARRAYS)
    check_alike(recording.episodes, _name(source))
    return recording


def _flattened(recording: Recording) -> Recording:
    def flat(episode: Episode) -> Episode:
        parts = {"observations": episode.observations, "actions": episode.actions}
        changes: dict[str, Any] = {
            name: values.reshape(len(values), values[0].size)
            for name, values in parts.items()
            if values is not None and values.ndim != 2
        }
        return dataclasses.replace(episode, **changes) if changes else episode

    return recording._replace(episodes=list(map(flat, recording.episodes)))
