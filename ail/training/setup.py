"""Load and check all that a run needs, before it writes anything."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from ail.data.episode import Episode
from ail.demos import selection
from ail.demos.sources import NAMED, canonical
from ail.envs.locomotion import make_env
from ail.errors import InputError
from ail.settings.tree import apply
from ail.training.config import Config
from ail.training.demonstrations import load_demos
from ail.training.device import find_device
from ail.training.protocols import keep_or_drop
from ail.training.score import ScoreScale, measure_scale
from ail.training.sections import DemoSettings


class Setup(NamedTuple):
    """A run that is ready to start. No setting in `config` is left to be worked out."""

    config: Config
    device: Any
    make_env: Callable[[], Any]
    chosen: list[tuple[Episode, range]]
    demos_sha256: str | None
    score_scale: ScoreScale


class Preparer:
    """Prepares runs. It reads each set of demonstrations, and measures its scale, once."""

    def __init__(self) -> None:
        self._episodes: dict[tuple[str, str], list[Episode]] = {}
        self._scales: dict[tuple[str, str], ScoreScale] = {}

    def __call__(self, config: Config) -> Setup:
        """Return the run that `config` describes, or raise `InputError`."""
        config.check()
        device = find_device(config.device)
        config, chosen, digest = self.resolve(config)
        factory, scale = functools.partial(make_env, config.env), ScoreScale()
        if config.demos.source is not None:
            if (key := (config.demos.source, config.env)) not in self._scales:
                self._scales[key] = measure_scale(factory, self._episodes[key])
            scale = self._scales[key]
        return Setup(config, device, factory, chosen, digest, scale)

    def resolve(self, config: Config) -> tuple[Config, list[tuple[Episode, range]], str | None]:
        """Return settings with nothing left to work out, their selection, and the set's hash."""
        check_columns(config)
        config = apply(config, {"eval.every": config.eval.every or max(1, -(-config.steps // 10))})
        demos = config.demos
        if demos.source is None:
            return keep_or_drop(config), [], None

        if (key := (canonical(demos.source), config.env)) not in self._episodes:
            self._episodes[key] = load_demos(demos.source, config.env, mirror=demos.mirror)
        episodes, as_study = self._episodes[key], demos.source in NAMED
        trajectories = demos.trajectories or (
            selection.STUDY_TRAJECTORIES if as_study else len(episodes)
        )
        stride = demos.stride or (selection.STUDY_STRIDE if as_study else 1)
        seed = config.seed if demos.seed is None else demos.seed
        chosen = selection.select(episodes, trajectories, stride, seed)
        # The mirror is left out: the checksum makes it no part of the run, so it may change.
        demos = DemoSettings(source=key[0], trajectories=trajectories, stride=stride, seed=seed)
        config = keep_or_drop(dataclasses.replace(config, demos=demos))
        return config, chosen, selection.digest(episodes)


def check_columns(config: Config) -> None:
    """Refuse to show the networks more columns than the task has."""
    if config.observations.columns:
        (size,) = make_env(config.env).observation_space.shape or ()
        if config.observations.columns > size:
            raise InputError(f"observations.columns must be at most {size} on {config.env}.")


def prepare(config: Config) -> Setup:
    """Return the run that `config` describes, or raise `InputError`."""
    return Preparer()(config)
