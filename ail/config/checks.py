"""The checks that span several settings of a run.

Each reads few settings, so that a sweep need repeat it only for each combination of those.
"""

import logging
import operator
from typing import TYPE_CHECKING

from ail.config.networks import describe
from ail.config.tables import LEARNERS, REWARDS
from ail.errors import InputError
from ail.rewards.fixed import NoReward
from ail.settings.tree import name_of, requires, walk

if TYPE_CHECKING:
    from ail.config.run import Config

log = logging.getLogger(__name__)


def _demonstrations_are_given(config: "Config") -> None:
    if config.demos.source is not None:
        return
    reward = config.reward
    needs = {
        f"the {name_of(reward, REWARDS)} reward": reward.needs_demonstrations or reward.learns,
        "inverse_model.enabled": config.inverse_model.enabled,
        "pretrain.steps": config.pretrain.steps > 0,
        "observations.normalisation=fixed": config.observations.normalisation == "fixed"
        and not config.named_runs(),
        "replay.policy_per_expert": config.learner.sampler.expert_rows(config.replay) is not None,
    }
    if needed := ", ".join(name for name, needed in needs.items() if needed):
        other = ", or set reward.frozen=RUN" if reward.learns else ""
        raise InputError(f"demonstrations are needed for {needed}. Give them with --demos{other}.")


def _expert_rows_suit_the_batch(config: "Config") -> None:
    rows = config.learner.sampler.expert_rows(config.replay)
    if rows is None and config.learner.needs_expert_rows:
        raise InputError(
            f"{name_of(config.learner, LEARNERS)} learns from the expert's rows, and no batch has "
            "any. Set replay.policy_per_expert=1."
        )
    if config.learner.needs_reward:
        config.reward.check_batches(with_expert_rows=rows is not None)
    if rows == 0:
        raise InputError(
            f"replay.policy_per_expert={config.replay.policy_per_expert} leaves no expert row in "
            f"a batch of {config.replay.batch_size}. Lower it, or raise replay.batch_size."
        )


def _replay_holds_a_step(config: "Config") -> None:
    capacities = {
        "replay.capacity": config.replay.capacity,
        "reward.replay_capacity": config.reward.replay_capacity,
    }
    for key, capacity in capacities.items():
        if capacity is not None and capacity < 2 * config.envs:
            raise InputError(
                f"{key} must be at least {2 * config.envs}, two rows for each of the "
                f"{config.envs} environments, not {capacity}."
            )


def _updates_can_be_made(config: "Config") -> None:
    sampler = config.learner.sampler
    sampler.check(config)
    if config.updates_by(config.span) >= 2**31:
        raise InputError("the run would make over 2^31 updates. Lower steps or replay.ratio.")
    if config.steps and not config.updates_by(config.steps):
        log.warning(
            "no update falls due in %d steps. Raise steps, or lower %s.",
            *(config.steps, sampler.delayed_by),
        )


def _policy_has_log_probabilities(config: "Config") -> None:
    if config.reward.logit_shift and config.learner.sampler.remembers:
        raise InputError(
            "reward.logit_shift needs ln π(a | s) of single steps, which a policy with memory "
            "does not have. Turn it off."
        )


def _reward_suits_the_learner(config: "Config") -> None:
    learner, reward = config.learner, config.reward
    if not learner.needs_reward:
        return
    name, source = name_of(learner, LEARNERS), name_of(reward, REWARDS)
    if isinstance(reward, NoReward):
        raise InputError(f"{name} needs a reward source. Choose one, as in reward=discriminator.")
    if reward.needs_density and not learner.stochastic:
        raise InputError(
            f"the {source} reward needs ln π(a | s), which {name}'s deterministic policy does not "
            "have. Choose another learner or reward."
        )
    if reward.needs_policy and learner.sampler.remembers:
        raise InputError(
            f"the {source} reward applies the policy to single steps, and {name}'s has memory. "
            "Choose another learner or reward."
        )


def _policy_can_be_stored(config: "Config") -> None:
    if type(config.learner) not in LEARNERS.values():
        describe(config.learner.policy(1))


CHECKS = (
    _demonstrations_are_given,
    _expert_rows_suit_the_batch,
    _replay_holds_a_step,
    _policy_has_log_probabilities,
    _reward_suits_the_learner,
    _policy_can_be_stored,
    _updates_can_be_made,
)


def check(config: "Config") -> None:
    """Refuse settings that contradict one another, and give notice of idle ones."""
    for one in CHECKS:
        one(config)
    note_idle_settings(config)


def note_idle_settings(config: "Config") -> None:
    """Give notice of each setting that has been changed to no effect."""
    idle = _idle(config)
    if not config.learner.needs_reward and config.reward not in (NoReward(), type(config).reward):
        log.warning("reward has no effect, since %s.", _describe(config, "learner.needs_reward"))
    for key, field, value in walk(config):
        if "setting" in field.metadata and value != field.default:
            for path, wanted in requires(field).items():
                if operator.attrgetter(path)(config) != wanted:
                    idle[key] = _describe(config, path)
            if key in idle:
                log.warning("%s has no effect, since %s.", key, idle[key])


def _idle(config: "Config") -> dict[str, str]:
    """Return why settings have no effect, where their `requires` cannot say it."""
    idle, replay = {}, config.replay
    together = config.envs * replay.ratio / replay.batch_size
    default = type(config).combined_updates
    if together and together % config.combined_updates == together % default == 0:
        idle["combined_updates"] = f"with envs={config.envs}, {together:g} fall due at a time"
    if not replay.expert_rows:
        idle["learner.cloning_weight"] = "replay.policy_per_expert is none"
    if not config.pretrain.steps:
        keys = [key for key, _, _ in walk(config.pretrain, "pretrain.")]
        idle |= dict.fromkeys([*keys, "learner.critic_pretraining"], "pretrain.steps is 0")
    if not int(config.pretrain.steps * config.learner.warm_up_share):
        idle["learner.critic_pretraining_rate"] = "no step of pretraining goes to the critic"
    if config.observations.normalisation == "none":
        idle["observations.spread_floor"] = "observations.normalisation is none"
    return idle


def _describe(config: "Config", path: str) -> str:
    if path.startswith("learner."):
        return f"learner is {name_of(config.learner, LEARNERS)}"
    return f"{path} is {str(operator.attrgetter(path)(config)).lower()}"
