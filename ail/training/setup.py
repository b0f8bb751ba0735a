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


def prepare(config: Config) -> Setup:
    """Return the run that `config` describes, or raise `InputError`."""
    config.check()
    device = find_device(config.device)
    factory = functools.partial(make_env, config.env)
    (size,) = factory().observation_space.shape or ()
    if (config.observations.columns or 0) > size:
        raise InputError(f"observations.columns must be at most {size} on {config.env}.")
    config = apply(config, {"eval.every": config.eval.every or max(1, -(-config.steps // 10))})
    demos = config.demos
    if demos.source is None:
        return Setup(keep_or_drop(config), device, factory, [], None, ScoreScale())

    episodes = load_demos(demos.source, config.env, mirror=demos.mirror)
    as_study = demos.source in NAMED
    trajectories = demos.trajectories or (
        selection.STUDY_TRAJECTORIES if as_study else len(episodes)
    )
    stride = demos.stride or (selection.STUDY_STRIDE if as_study else 1)
    seed = config.seed if demos.seed is None else demos.seed
    chosen = selection.select(episodes, trajectories, stride, seed)
    # The mirror is left out: the checksum makes it no part of the run, so a resume may change it.
    demos = DemoSettings(
        source=canonical(demos.source), trajectories=trajectories, stride=stride, seed=seed
    )
    config = keep_or_drop(dataclasses.replace(config, demos=demos))
    scale = measure_scale(factory, episodes)
    return Setup(config, device, factory, chosen, selection.digest(episodes), scale)
