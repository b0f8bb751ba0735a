"""Load and check all that a run needs, before it writes anything."""

import contextlib
import dataclasses
import logging
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from ail.agent.device import find_device
from ail.benchmark.score import ScoreScale
from ail.config.checks import check, check_discrete
from ail.config.resolve import ResolvedConfig, open_settings, resolve, selection_settings
from ail.config.rules import follow_rules
from ail.config.run import Config
from ail.config.traits import Traits, traits_of
from ail.data.action_range import range_of
from ail.data.actions import codec_of
from ail.data.episode import Episode
from ail.data.expert import ExpertData
from ail.data.goal import goal_of
from ail.data.moments import Moments
from ail.data.units import (
    Origin,
    Selection,
    action_bounds,
    in_order,
    observed,
    origin_of,
    widened_spread,
)
from ail.demos import selection
from ail.demos.checks.limits import time_limit_for
from ail.demos.checks.scale import measure_scale
from ail.demos.loading import Fitted, load_for
from ail.demos.sources import ARRAYS, canonical, check_offered
from ail.envs.maker import EnvMaker
from ail.envs.protocol import Environment
from ail.errors import InputError
from ail.identity.run import Identity, code_of
from ail.machine.memory import Limit, limits
from ail.saved.warm_start import Inheritance, load_inheritance, with_sizes_taken
from ail.tasks import NAMED
from ail.training.loggers import summary_writer
from ail.training.memory import check_memory
from ail.training.trainer import Trainer, Units, backend_of

log = logging.getLogger(__name__)


class Setup(NamedTuple):
    """A run that is ready to start."""

    config: ResolvedConfig
    device: Any
    make_env: Callable[[], Any]
    chosen: list[tuple[Episode, range]]
    identity: Identity
    score_scale: ScoreScale
    inheritance: Inheritance | None
    units: Units
    time_limit: int

    @property
    def demos_sha256(self) -> str | None:
        """The hash of its whole set of demonstrations."""
        return self.identity.demos

    def expert(self) -> ExpertData | None:
        """Return the selection as training draws from it."""
        actions, _, origin, goal = self.units
        layout = actions.task_size, origin, goal, self.time_limit
        return ExpertData.of(self.chosen, *layout) if self.chosen else None


def trainer_of(setups: Sequence[Setup]) -> Trainer:
    """Return what trains a run, or a population."""
    experts = [expert for setup in setups if (expert := setup.expert())]
    configs, units = [setup.config for setup in setups], [setup.units for setup in setups]
    return Trainer(configs, setups[0].make_env, experts, units)


class Preparer:
    """Prepares runs. It reads each set of demonstrations, and measures its scale, once.

    `factory` and `arrays` are the environment and the demonstrations, if given from Python.
    """

    def __init__(self, factory: Callable[..., Any] | None = None, arrays: Any = None) -> None:
        self._factory, self._arrays = factory, arrays
        self._envs: dict[EnvMaker, Environment] = {}
        self._demos: dict[tuple[str, EnvMaker], Fitted] = {}
        self._scales: dict[tuple[Any, ...], ScoreScale] = {}
        self._traits: dict[tuple[EnvMaker, bytes], Traits] = {}

    def __call__(self, config: Config) -> Setup:
        """Return the run that `config` describes, or raise `InputError`."""
        config = self.ruled(config)
        check(config)
        device = find_device(config.device)
        on_device = []
        if size := (device.memory_stats() or {}).get("bytes_limit"):
            on_device.append(Limit(size, f"that JAX may use on the {device.platform.upper()}"))
        backend_of(config)  # which may refuse the kernels or the precision
        inheritance = load_inheritance(config, self._factory)
        resolved, chosen, identity = self.resolve(config, inheritance)
        check_memory(resolved, self._tried(config), chosen, limits(), on_device)
        maker = resolved.env_maker(self._factory)
        scale = self._scale(resolved, maker, self._load(config))
        if resolved.observations.is_unitless and chosen:
            chosen = in_order(chosen)
        units, env = self._units(resolved, chosen, inheritance), self._tried(config)
        if resolved.observations.goal and not inheritance:
            columns = resolved.observations.on(env).columns
            units = units._replace(goal=goal_of(chosen, units.origin.observation, columns))
        limit = resolved.time_limit or env.time_limit or 0
        return Setup(resolved, device, maker, chosen, identity, scale, inheritance, units, limit)

    def ruled(self, config: Config, *, unread: bool = False) -> Config:
        """Return the settings with the keys in `by_rule` worked out.

        With `unread` it goes by the environment alone, which is enough for an estimate.
        """
        if not config.by_rule:
            return config
        return follow_rules(with_sizes_taken(config), self.traits(config, unread=unread)[0])

    def traits(self, config: Config, *, unread: bool = False) -> tuple[Traits, Selection]:
        """Return what can be seen of the task, and the selected demonstrations."""
        env = self.environment(config)  # whose checks come before any download
        episodes = [] if unread else self._load(config).episodes
        chosen = _select(config, episodes)
        task = self._played(config, chosen, any_bounds=unread)
        limit = config.time_limit
        if episodes and not limit and ("chunk" in config.by_rule or config.observations.goal):
            limit = time_limit_for(env, episodes)  # which may play the task, so only if it is used
        task = task._replace(
            time_limit=limit or env.time_limit or task.time_limit,
            rows=sum(len(times) for _, times in chosen),
            thinned=any(times.step > 1 for _, times in chosen),
            terminates=task.terminates or any(episode.terminated for episode, _ in chosen),
            has_actions=config.demos.actions
            and all(episode.actions is not None for episode, _ in chosen),
        )
        return task, chosen

    def resolve(
        self, config: Config, inheritance: Inheritance | None = None
    ) -> tuple[ResolvedConfig, list[tuple[Episode, range]], Identity]:
        """Return settings with nothing left to work out, their selection, and their identity."""
        config = self.ruled(config)
        env, episodes = self.environment(config), self._load(config).episodes
        resolved = resolve(config, env, episodes, inheritance.settings if inheritance else {})
        _check_columns(resolved, env)
        chosen, demos = _select(config, episodes), selection.digest(episodes) if episodes else None
        weights = inheritance.hashes if inheritance else {}
        return resolved, chosen, Identity(resolved, demos, weights, code_of(resolved, env))

    def identify(self, config: Config) -> Identity:
        """Return the identity of the run that `config` describes, without preparing it."""
        config = self.ruled(config)
        return self.resolve(config, load_inheritance(config, self._factory))[2]

    def inspect(self, config: Config) -> None:
        """Refuse what `resolve` would, reading no more settings than that takes."""
        config = self.ruled(config)
        inheritance = load_inheritance(config, self._factory)
        env, episodes = self.environment(config), self._load(config).episodes
        open_settings(config, env, episodes, inheritance.settings if inheritance else {})
        chosen = _select(config, episodes)
        if not inheritance:
            action_bounds(env, chosen)

    def environment(self, config: Config) -> Environment:
        """Return the run's environment, closed, after every check that needs no demonstrations."""
        _check_environment(config, env := self._tried(config))
        return env

    def check_memory(self, config: Config, within: Sequence[Limit]) -> None:
        """Refuse a run that cannot fit, without reading its demonstrations."""
        check_memory(config, self._tried(config), [], within)

    def _played(self, config: Config, chosen: Selection, *, any_bounds: bool = False) -> Traits:
        env, maker = self._tried(config), config.env_maker(self._factory)
        if any_bounds or config.named_runs():  # which go by no demonstrations
            bounds = np.nan_to_num(range_of(env.action_space)[:2], neginf=-1, posinf=1)
        else:
            bounds = action_bounds(env, chosen)
        if (key := (maker, bounds.tobytes())) not in self._traits:
            with contextlib.closing(maker()) as env:
                self._traits[key] = traits_of(env, bounds)
        return self._traits[key]

    def _units(self, config: Config, chosen: Selection, taken: Inheritance | None) -> Units:
        if taken:  # the moments come with the weights
            _, actions, goal = taken.policy.scales
            return Units(actions, None, taken.policy.origin, goal)
        bounds = action_bounds(env := self._tried(config), chosen)
        if not config.observations.is_unitless:
            return Units(codec_of(env, bounds))
        shown = observed(chosen)
        origin = Origin(origin_of(shown), origin_of(bounds))
        origin.observation[config.observations.columns or len(shown.T) :] = 0
        if range_of(env.action_space).discrete:  # integers stay as they are, to be compared
            origin.action[:] = 0
        if config.observations.on(env).states:
            origin.observation[:] = 0
        task = self._played(config, chosen)
        floor = task.floor * (not config.observations.goal)  # which would blur the way to it
        spread = widened_spread(shown, task.spread, floor)
        measured: Any = np.array([shown.mean(0) - origin.observation, spread**2], np.float32)
        moments = Moments(cast(Any, np.int32(len(shown))), *measured)
        return Units(codec_of(env, bounds - origin.action), moments, origin)

    def _tried(self, config: Config) -> Environment:
        if (maker := config.env_maker(self._factory)) not in self._envs:
            self._envs[maker] = maker.tried()
            self._envs[maker].close()
        return self._envs[maker]

    def _load(self, config: Config) -> Fitted:
        source, maker = config.demos.source, config.env_maker(self._factory)
        if source is None:
            return Fitted([])
        if (key := (canonical(source), maker)) not in self._demos:
            given = self._arrays if source == ARRAYS and self._arrays is not None else source
            self._demos[key] = load_for(given, maker, config.demos.mirror)
        return self._demos[key]

    def _scale(self, config: Config, maker: EnvMaker, fitted: Fitted) -> ScoreScale:
        source, expert = config.demos.source, config.demos.expert_return
        if (key := (source, maker, expert)) not in self._scales:
            self._scales[key] = ScoreScale()
            if fitted.rewards_differ and expert is None:
                log.warning("the score is left empty: the recorded rewards are not the task's.")
            elif source in NAMED and maker.changes_a_task and expert is None:
                log.warning("the score is left empty: the expert played without these env_kwargs.")
            elif fitted.episodes or expert is not None:
                self._scales[key] = measure_scale(maker, fitted.episodes, expert)
        return self._scales[key]


def _select(config: Config, episodes: list[Episode]) -> list[tuple[Episode, range]]:
    if not episodes:
        return []
    wanted = selection_settings(config, len(episodes))
    chosen = selection.select(episodes, wanted["trajectories"], wanted["stride"], wanted["seed"])
    if config.demos.actions:
        return chosen
    return [(dataclasses.replace(episode, actions=None), times) for episode, times in chosen]


def _check_environment(config: Config, env: Environment) -> None:
    _check_columns(config, env)
    if range_of(env.action_space).discrete:
        check_discrete(config)
    if not env.keeps_key_order:
        log.warning(
            "ail joins the parts of %s's observations by sorted key, and not in their space's "
            "order as Gymnasium does. Demonstrations that are flat already must do the same.",
            config.env,
        )
    if config.log.tensorboard:
        summary_writer()
    check_offered(config.demos.source or "", config.env)


def _check_columns(config: Config, env: Environment) -> None:
    (size,) = env.observation_space.shape
    if (config.observations.columns or 0) > size:
        raise InputError(f"observations.columns must be at most {size} on {config.env}.")
    if not config.observations.velocities and env.positions is None:
        raise InputError(
            f"ail does not know which columns of {config.env} are velocities. Leave "
            "observations.velocities on, and set observations.columns."
        )
