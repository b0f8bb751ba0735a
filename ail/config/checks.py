"""The checks that span several settings of a run."""

import logging
import operator

from ail.config.networks import describe
from ail.config.run import Config
from ail.config.tables import LEARNERS, REWARDS
from ail.errors import InputError
from ail.rewards.fixed import NoReward
from ail.settings.tree import name_of, requires, walk

log = logging.getLogger(__name__)


def check(config: Config) -> None:
    """Refuse settings that contradict one another, and give notice of idle ones."""
    if config.demos.source is None:
        _check_without_demonstrations(config)
    _check_batches(config)
    if config.chunk > 1:
        _check_chunks(config)
    if config.learner.needs_reward:
        _check_reward(config)
    if type(config.learner) not in LEARNERS.values():
        describe(config.learner.policy(1))  # which refuses a policy that could not be stored
    _note_idle_settings(config)


def check_discrete(config: Config) -> None:
    """Refuse a learner or a reward source that cannot take a task's discrete actions."""
    if config.chunk > 1 and config.learner.takes_discrete_actions:
        raise InputError(f"{config.env} has discrete actions, which form no chunks. Set chunk=1.")
    for key, table in ("learner", LEARNERS), ("reward", REWARDS):
        if not (part := getattr(config, key)).takes_discrete_actions:
            able = [name for name, kind in table.items() if kind().takes_discrete_actions]
            raise InputError(
                f"{config.env} has discrete actions, and the {key} {name_of(part, table)} needs "
                f"continuous ones. Set {key} to one of {', '.join(able)}."
            )


def _check_without_demonstrations(config: Config) -> None:
    reward = config.reward
    needs = {
        f"the {name_of(reward, REWARDS)} reward": reward.needs_demonstrations or reward.learns,
        f"the learner {name_of(config.learner, LEARNERS)}": config.learner.needs_expert_actions,
        "observations.goal": config.observations.goal and not config.named_runs(),
        "inverse_model.enabled": config.inverse_model.enabled,
        "pretrain.steps": config.pretrain.steps > 0,
        "observations.normalisation=fixed": config.observations.normalisation == "fixed"
        and not config.named_runs(),
        "replay.policy_per_expert": config.learner.sampler.expert_rows(config.replay) is not None,
    }
    if needed := ", ".join(name for name, needed in needs.items() if needed):
        other = ", or set reward.frozen=RUN" if reward.learns else ""
        raise InputError(f"demonstrations are needed for {needed}. Give them with --demos{other}.")


def _check_batches(config: Config) -> None:
    sampler, replay = config.learner.sampler, config.replay
    if (rows := sampler.expert_rows(replay)) is None and config.learner.needs_expert_rows:
        raise InputError(
            f"{name_of(config.learner, LEARNERS)} learns from the expert's rows, and no batch has "
            "any. Set replay.policy_per_expert=1."
        )
    if rows == 0:
        raise InputError(
            f"replay.policy_per_expert={replay.policy_per_expert} leaves no expert row in "
            f"a batch of {replay.batch_size}. Lower it, or raise replay.batch_size."
        )
    for key in "replay.capacity", "reward.replay_capacity":
        if (capacity := operator.attrgetter(key)(config)) and capacity < 2 * config.envs:
            raise InputError(
                f"{key} must be at least {2 * config.envs}, two rows for each of the "
                f"{config.envs} environments, not {capacity}."
            )
    sampler.check(config)
    if config.updates_by(config.span) >= 2**31:
        raise InputError("the run would make over 2^31 updates. Lower steps or replay.ratio.")


def _check_chunks(config: Config) -> None:
    learner, reward = config.learner, config.reward
    stepwise = {
        f"the learner {name_of(learner, LEARNERS)}": learner.sampler.remembers
        or not learner.sampler.replays
        or learner.warm_up_share,
        f"the {name_of(reward, REWARDS)} reward": reward.needs_policy,
        "reward.logit_shift": reward.logit_shift,
        "inverse_model.enabled": config.inverse_model.enabled,
    }
    if found := [name for name, applies in stepwise.items() if applies]:
        raise InputError(f"{found[0]} takes one step's action at a time. Set chunk=1.")


def _check_reward(config: Config) -> None:
    learner, reward, sampler = config.learner, config.reward, config.learner.sampler
    name, source = name_of(learner, LEARNERS), name_of(reward, REWARDS)
    reward.check_batches(with_expert_rows=sampler.expert_rows(config.replay) is not None)
    if isinstance(reward, NoReward):
        raise InputError(f"{name} needs a reward source. Choose one, as in reward=discriminator.")
    if reward.logit_shift and sampler.remembers:
        raise InputError(
            "reward.logit_shift needs ln π(a | s) of single steps, which a policy with memory "
            "does not have. Turn it off."
        )
    if reward.needs_density and not learner.stochastic:
        raise InputError(
            f"the {source} reward needs ln π(a | s), which {name}'s deterministic policy does not "
            "have. Choose another learner or reward."
        )
    if reward.needs_policy and sampler.remembers:
        raise InputError(
            f"the {source} reward applies the policy to single steps, and {name}'s has memory. "
            "Choose another learner or reward."
        )


def _note_idle_settings(config: Config) -> None:
    """Give notice of each setting that has been changed to no effect."""
    idle, learner = _idle(config), f"learner is {name_of(config.learner, LEARNERS)}"
    if config.steps and not config.updates_by(config.steps):
        delay = config.learner.sampler.delayed_by
        log.warning(
            "no update falls due in %d steps. Raise steps, or lower %s.", config.steps, delay
        )
    if not config.learner.needs_reward and config.reward not in (NoReward(), Config.reward):
        log.warning("reward has no effect, since %s.", learner)
    for key, field, value in walk(config):
        if "setting" in field.metadata and value != field.default:
            for path, wanted in requires(field).items():
                if (found := operator.attrgetter(path)(config)) != wanted:
                    cause = f"{path} is {str(found).lower()}"
                    idle[key] = learner if path.startswith("learner.") else cause
            if key in idle:
                log.warning("%s has no effect, since %s.", key, idle[key])


def _idle(config: Config) -> dict[str, str]:
    """Return why settings have no effect, where their `requires` cannot say it."""
    idle, replay = {}, config.replay
    together = config.envs * replay.ratio / replay.batch_size
    if together and together % config.combined_updates == together % Config.combined_updates == 0:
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
