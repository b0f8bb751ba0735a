"""Load and check all that a run needs, before it writes anything."""

import contextlib
import dataclasses
import logging
from collections.abc import Callable
from typing import Any, NamedTuple

from ail.agent.device import find_device
from ail.benchmark.protocols import keep_or_drop
from ail.config.run import Config
from ail.data.episode import Episode
from ail.data.expert import ExpertData
from ail.demos import selection
from ail.demos.checks.limits import action_limit_for, time_limit_for
from ail.demos.checks.scale import ScoreScale, measure_scale
from ail.demos.loading import Fitted, load_for
from ail.demos.sources import ARRAYS, NAMED, canonical, check_offered
from ail.envs.maker import EnvMaker
from ail.envs.spaces import in_sorted_order
from ail.errors import InputError
from ail.saved.warm_start import Inheritance, inherit
from ail.settings.tree import apply
from ail.training.loggers import summary_writer

log = logging.getLogger(__name__)


class Setup(NamedTuple):
    """A run that is ready to start. No setting in `config` is left to be worked out."""

    config: Config
    device: Any
    make_env: Callable[[], Any]
    chosen: list[tuple[Episode, range]]
    demos_sha256: str | None
    score_scale: ScoreScale
    inheritance: Inheritance | None = None

    def expert(self) -> ExpertData | None:
        """Return the selection as training draws from it."""
        if self.chosen and self.chosen[0][0].actions is None:
            with contextlib.closing(self.make_env()) as env:
                return ExpertData.of(self.chosen, env.action_space.shape[0])
        return ExpertData.of(self.chosen) if self.chosen else None


class Preparer:
    """Prepares runs. It reads each set of demonstrations, and measures its scale, once.

    `factory` and `arrays` are the environment and the demonstrations, if given from Python.
    """

    def __init__(self, factory: Callable[..., Any] | None = None, arrays: Any = None) -> None:
        self._factory, self._arrays = factory, arrays
        self._demos: dict[tuple[str, EnvMaker], Fitted] = {}
        self._scales: dict[tuple[Any, ...], ScoreScale] = {}

    def __call__(self, config: Config) -> Setup:
        """Return the run that `config` describes, or raise `InputError`."""
        config.check()
        device = find_device(config.device)
        given, inheritance = inherit(config, self._factory)
        config, chosen, digest = self.resolve(given)
        maker, demos = config.env_maker(self._factory), config.demos
        if (key := (demos.source, maker, demos.expert_return)) not in self._scales:
            self._scales[key] = ScoreScale()
            fitted = self._load(given)
            if fitted.rewards_differ and demos.expert_return is None:
                log.warning("the score is left empty: the recorded rewards are not the task's.")
            elif demos.source in NAMED and maker.changes_a_task and demos.expert_return is None:
                log.warning("the score is left empty: the expert played without these env_kwargs.")
            elif fitted.episodes or demos.expert_return is not None:
                self._scales[key] = measure_scale(maker, fitted.episodes, demos.expert_return)
        return Setup(config, device, maker, chosen, digest, self._scales[key], inheritance)

    def resolve(self, config: Config) -> tuple[Config, list[tuple[Episode, range]], str | None]:
        """Return settings with nothing left to work out, their selection, and the set's hash."""
        with contextlib.closing(try_env(config, self._factory)) as env:
            episodes = self._load(config).episodes
            open_ends = {
                "time_limit": config.time_limit or time_limit_for(env, episodes),
                "action_limit": config.action_limit or action_limit_for(env, episodes),
                "eval.every": config.eval.every or max(1, -(-config.steps // 10)),
            }
        config, demos = apply(config, open_ends), config.demos
        if demos.source is None:
            return keep_or_drop(config), [], None
        if episodes[0].actions is None:
            config = _without_actions(config)

        as_study = demos.source in NAMED
        trajectories = demos.trajectories or (
            selection.STUDY_TRAJECTORIES if as_study else len(episodes)
        )
        stride = demos.stride or (selection.STUDY_STRIDE if as_study else 1)
        seed = config.seed if demos.seed is None else demos.seed
        chosen = selection.select(episodes, trajectories, stride, seed)
        # The mirror is left out: the checksum makes it no part of the run, so it may change.
        demos = dataclasses.replace(
            demos,
            source=canonical(demos.source),
            trajectories=trajectories,
            stride=stride,
            seed=seed,
            mirror=None,
        )
        config = keep_or_drop(dataclasses.replace(config, demos=demos))
        return config, chosen, selection.digest(episodes)

    def _load(self, config: Config) -> Fitted:
        source, maker = config.demos.source, config.env_maker(self._factory)
        if source is None:
            return Fitted([])
        if (key := (canonical(source), maker)) not in self._demos:
            given = self._arrays if source == ARRAYS and self._arrays is not None else source
            self._demos[key] = load_for(given, maker, config.demos.mirror)
        return self._demos[key]


def try_env(config: Config, factory: Callable[..., Any] | None = None) -> Any:
    """Return the run's environment, after every check that needs no demonstrations read."""
    env = config.env_maker(factory).tried()
    (size,) = env.observation_space.shape
    if (config.observations.columns or 0) > size:
        raise InputError(f"observations.columns must be at most {size} on {config.env}.")
    if not in_sorted_order(getattr(env, "env", env).observation_space):
        log.warning(
            "ail joins the parts of %s's observations by sorted key, and not in their space's "
            "order as Gymnasium does. Demonstrations that are flat already must do the same.",
            config.env,
        )
    if not (config.observations.velocities or hasattr(env, "positions")):
        raise InputError(
            f"ail does not know which columns of {config.env} are velocities. Leave "
            "observations.velocities on, and set observations.columns."
        )
    if config.log.tensorboard:
        summary_writer()
    check_offered(config.demos.source or "", config.env)
    return env


def _without_actions(config: Config) -> Config:
    """Turn off what would learn from the expert's actions, if the reward can do without."""
    reward, source = config.reward, config.demos.source
    changes: dict[str, Any] = {"pretrain.steps": 0} if config.pretrain.steps else {}
    if config.learner.replays and config.replay.policy_per_expert:
        changes["replay.policy_per_expert"] = None
    if reward.needs_actions if reward.learns or reward.needs_demonstrations else changes:
        raise InputError(
            f"{source} has no actions, and this method needs them. Use a discriminator with "
            "reward.inputs=ss or s, and no reward.logit_shift."
        )
    if changes:
        log.warning("%s has no actions, so these are turned off: %s.", source, ", ".join(changes))
    return apply(config, changes)
