"""Work out all that a run's settings leave open, from its environment and its demonstrations."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from ail.analysis.rows import Row, settings_row
from ail.benchmark.protocols import PROTOCOLS, departures
from ail.config.run import Config
from ail.data.episode import Episode
from ail.demos.checks.limits import time_limit_for
from ail.demos.sources import canonical
from ail.envs.protocol import Environment
from ail.errors import InputError
from ail.settings.tree import apply, dump
from ail.tasks import limit_from_demos, source_of

log = logging.getLogger(__name__)


class ResolvedConfig(Config):
    """Settings with nothing left to work out, as `config.yaml` holds them. `resolve` makes them."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Config) and vars(self) == vars(other)

    __hash__ = Config.__hash__


def resolve(
    config: Config, env: Environment, episodes: Sequence[Episode], inherited: Mapping[str, Any]
) -> ResolvedConfig:
    """Return the settings that a run trains with.

    `inherited` holds the fields that the runs named in `start_from` and `reward.frozen` decide.
    """
    decided = open_settings(config, env, episodes, inherited)
    resolved = apply(ResolvedConfig(**vars(config) | dict(inherited)), decided)
    if not resolved.protocol:
        return resolved
    wanted, limit = PROTOCOLS[resolved.protocol], resolved.time_limit
    # Where a task's own time limit is that of its demonstrations, a run has it written out.
    longest = max((episode.played for episode in episodes), default=0)
    if limit == limit_from_demos(config.env, longest):
        wanted = wanted | {"time_limit": limit}
    if found := departures(as_row(resolved), wanted):
        log.warning("this run is not under protocol %s: %s.", resolved.protocol, "; ".join(found))
        return apply(resolved, {"protocol": None})
    return apply(resolved, {"eval.interim_episodes": None})  # a protocol fixes every evaluation


def as_row(config: Config) -> Row:
    """Return what `load_results` will say of a run with these settings, before it has a result."""
    return settings_row(dump(config)) | {"used_task_reward": config.reward.needs_task_reward}


def open_settings(
    config: Config, env: Environment, episodes: Sequence[Episode], inherited: Mapping[str, Any]
) -> dict[str, Any]:
    """Return a value for each setting that the environment or the demonstrations decide."""
    decided: dict[str, Any] = {
        "time_limit": config.time_limit or time_limit_for(env, episodes),
        "eval.every": config.eval.every or max(1, -(-config.steps // 10)),
    }
    if not config.learner.needs_reward:
        decided["reward"] = "none"
    if config.demos.source is not None:
        decided["demos"] = selection_settings(config, len(episodes))
        if config.chunk > 1 and (stride := decided["demos"]["stride"]) > 1:
            raise InputError(
                f"a chunk is {config.chunk} consecutive actions, and demos.stride keeps one in "
                f"{stride}. Set demos.stride=1, or chunk=1."
            )
        if not config.demos.have_actions(episodes):
            decided |= _without_actions(config, inherited)
        elif config.inverse_model.enabled:
            raise InputError(
                f"inverse_model.enabled is for states alone, and {config.demos.source} has "
                "actions. Turn it off, or set demos.actions=off."
            )
    return decided


def selection_settings(config: Config, episodes: int) -> dict[str, Any]:
    """Return the `demos` section for a source of so many episodes."""
    demos, usual = config.demos, source_of(config.env, config.demos.source)
    assert demos.source is not None
    return {
        "source": canonical(demos.source),
        "trajectories": demos.trajectories or usual.trajectories or episodes,
        "stride": demos.stride or usual.stride,
        "seed": config.seed if demos.seed is None else demos.seed,
        "mirror": None,  # the checksum makes it no part of the run, so it may change
    }


def _without_actions(config: Config, inherited: Mapping[str, Any]) -> dict[str, Any]:
    """Turn off what would learn from the expert's actions, if the reward can do without."""
    reward, source = inherited.get("reward", config.reward), config.demos.source
    source = source if config.demos.actions else f"{source} with demos.actions off"
    pretrains = inherited.get("pretrain", config.pretrain).steps
    changes: dict[str, Any] = {"pretrain.steps": 0} if pretrains else {}
    inferred = config.inverse_model.enabled
    if not inferred and config.learner.sampler.expert_rows(config.replay) is not None:
        changes["replay.policy_per_expert"] = None
    needed = reward.needs_actions if reward.learns or reward.needs_demonstrations else changes
    rows_needed = config.learner.needs_expert_rows and not inferred
    rows_needed |= config.learner.needs_expert_actions
    if needed or rows_needed or (reward.needs_policy and pretrains):
        raise InputError(
            f"{source} has no actions, and this method needs them. Use a discriminator with "
            "reward.inputs=ss or s, and no reward.logit_shift, as the preset gaifo does."
        )
    if changes:
        log.warning("%s has no actions, so these are turned off: %s.", source, ", ".join(changes))
    return changes
