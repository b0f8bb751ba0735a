"""Every setting of a run, and the checks that span several of them."""

import logging
import operator
from collections.abc import Callable
from typing import Any, Literal

from ail.benchmark.protocols import PROTOCOLS
from ail.config.sections import (
    MAX_SEED,
    MAX_STEPS,
    REPLAYS,
    CheckpointSettings,
    DemoSettings,
    EvalSettings,
    LogSettings,
    PretrainSettings,
    ReplaySettings,
)
from ail.data.encoding import Encoding
from ail.envs.maker import EnvMaker
from ail.errors import InputError
from ail.learners import LEARNERS
from ail.learners.base import Learner, OnPolicyLearner
from ail.learners.ppo import PPO
from ail.learners.sac import SAC
from ail.rewards import REWARDS
from ail.rewards.base import RewardSource
from ail.rewards.discriminator import Discriminator
from ail.rewards.fixed import SQIL, TaskReward
from ail.settings.fields import component, one_of, setting
from ail.settings.keywords import Keywords
from ail.settings.tree import name_of, requires, walk

log = logging.getLogger(__name__)

CHECKED_TOGETHER = (
    "demos.source pretrain.steps observations.normalisation replay.policy_per_expert "
    "replay.batch_size",
    "envs replay.capacity reward.replay_capacity",
    "envs steps planned_steps combined_updates replay.start replay.ratio replay.batch_size "
    "learner.unroll learner.minibatches",
    "device steps demos.source demos.trajectories demos.stride observations.columns eval.every "
    "eval.episodes time_limit action_limit",
    "demos.source reward.inputs reward.logit_shift",
    "demos.source observations.normalisation pretrain.steps start_from reward.frozen",
)
"""The keys that each check of a run reads, beside the names of its learner and its reward.

A sweep checks each combination of these once, however many trials share it.
"""


@component
class Config:
    """A run. A dotted key, such as `replay.start`, is a path through these fields."""

    env: str = setting("hopper", "One of the tasks, a Gymnasium id or MODULE:ID.")
    env_kwargs: Keywords = setting(Keywords(), "For a Gymnasium environment, as `env_kwargs.NAME`.")
    time_limit: int | None = setting(
        None, "Steps in an episode. If none: the task's, else the longest demonstration's.", least=1
    )
    action_limit: float | None = setting(
        None, "Bounds actions that have no bounds. If none: 1.1 × the largest shown.", above=0
    )
    method: str = setting(
        "custom", "A label. Unless set, the preset's name, plus any other learner or reward."
    )
    protocol: str | None = setting(
        None, "The protocol that the run follows. It becomes none if it does not.", among=PROTOCOLS
    )
    seed: int = setting(0, "Of everything random.", least=0, most=MAX_SEED)
    steps: int = setting(1_000_000, "Transitions, over all environments.", least=0, most=MAX_STEPS)
    planned_steps: int = setting(
        0,
        "If above steps, the run is exactly the start of one this long, with its slower decay.",
        least=0,
        most=MAX_STEPS,
    )
    start_from: str | None = setting(
        None, "A finished run whose weights and normaliser take the place of pretraining."
    )
    device: Literal["auto", "cpu", "gpu", "tpu"] = setting(
        "auto", "Where updates run. A named one never falls back."
    )
    envs: int = setting(8, "Environments stepped together.", least=1)
    combined_updates: int = setting(
        8,
        "Updates wait until this many are due, then run in one call.",
        least=1,
        study="C56",
        grid=(1, 2, 4, 8, 16, 32, 64),
        requires=REPLAYS,
        shows_under={"envs": 1},
    )
    demos: DemoSettings = DemoSettings()
    observations: Encoding = Encoding()
    replay: ReplaySettings = ReplaySettings()
    pretrain: PretrainSettings = PretrainSettings()
    learner: Learner = one_of(LEARNERS, SAC(), "The reinforcement learner.", study="C8")
    reward: RewardSource = one_of(REWARDS, Discriminator(), "Where its rewards come from.")
    eval: EvalSettings = EvalSettings()
    checkpoint: CheckpointSettings = CheckpointSettings()
    log: LogSettings = LogSettings()

    @property
    def span(self) -> int:
        """The steps that rates decay over and that replay is sized for."""
        return max(self.steps, self.planned_steps)

    def env_maker(self, factory: Callable[..., Any] | None = None) -> EnvMaker:
        """Return what makes the run's environment, which may be a Python function's."""
        return EnvMaker(self.env, self.env_kwargs, self.time_limit, self.action_limit, factory)

    def updates_by(self, step: int) -> int:
        """Return how many updates have been made once `step` steps have been taken."""
        if isinstance(self.learner, OnPolicyLearner):
            return step // (self.envs * self._rollout(self.learner))
        due = max(0, step - self.replay.start) * self.replay.ratio // self.replay.batch_size
        return int(due) // self.combined_updates * self.combined_updates

    def replay_rows(self) -> int:
        """Return how many rows replay keeps for each environment."""
        wanted = self.reward.replay_capacity or 0
        if self.learner.replays or (self.reward.learns and not wanted):
            wanted = max(wanted, self.replay.capacity)
        least = self._rollout(self.learner) + 1 if isinstance(self.learner, OnPolicyLearner) else 2
        return max(least, -(-min(wanted, self.span) // self.envs))

    def _rollout(self, learner: OnPolicyLearner) -> int:
        """Return the steps that each environment takes between two updates."""
        return learner.unroll * self.replay.fragments(self.envs)

    def check(self) -> None:
        """Refuse settings that contradict one another, and give notice of idle ones."""
        self._check_demonstrations()
        self._check_sizes()
        if self.learner.remembers and self.reward.logit_shift:
            raise InputError(
                "reward.logit_shift needs ln π(a | s) of single steps, which a policy with memory "
                "does not have. Turn it off."
            )
        idle = self._idle()
        for key, field, value in walk(self):
            if "setting" in field.metadata and value != field.default:
                for path, wanted in requires(field).items():
                    if operator.attrgetter(path)(self) != wanted:
                        idle[key] = self._describe(path)
                if key in idle:
                    log.warning("%s has no effect, since %s.", key, idle[key])
        if self.steps and not self.updates_by(self.steps):
            remedy = "replay.start" if self.learner.replays else "replay.batch_size"
            log.warning(
                "no update falls due in %d steps. Raise steps, or lower %s.", self.steps, remedy
            )

    def _idle(self) -> dict[str, str]:
        """Return why settings have no effect, where their `requires` cannot say it."""
        idle, replay = {}, self.replay
        together = self.envs * replay.ratio / replay.batch_size
        if together % self.combined_updates == together % Config.combined_updates == 0 and together:
            idle["combined_updates"] = f"with envs={self.envs}, {together:g} fall due at a time"
        if not replay.expert_rows:
            idle["learner.cloning_weight"] = "replay.policy_per_expert is none"
        if not self.pretrain.steps:
            keys = ("pretrain.learning_rate", "pretrain.batch_size")
            idle |= dict.fromkeys(keys, "pretrain.steps is 0")
        if self.observations.normalisation == "none":
            idle["observations.spread_floor"] = "observations.normalisation is none"
        return idle

    def _describe(self, path: str) -> str:
        if path.startswith("learner."):
            return f"learner is {name_of(self.learner, LEARNERS)}"
        return f"{path} is {str(operator.attrgetter(path)(self)).lower()}"

    def _check_demonstrations(self) -> None:
        replay, source = self.replay, name_of(self.reward, REWARDS)
        mixes = self.learner.replays and replay.policy_per_expert is not None
        needs_demos = {
            f"the {source} reward": self.reward.needs_demonstrations or self.reward.learns,
            "pretrain.steps": self.pretrain.steps > 0,
            "observations.normalisation=fixed": self.observations.normalisation == "fixed"
            and not (self.start_from or getattr(self.reward, "frozen", None)),
            "replay.policy_per_expert": mixes,
        }
        if self.demos.source is None and any(needs_demos.values()):
            needed = ", ".join(name for name, needs in needs_demos.items() if needs)
            other = ", or set reward.frozen=RUN" if self.reward.learns else ""
            raise InputError(
                f"demonstrations are needed for {needed}. Give them with --demos{other}."
            )
        if mixes and isinstance(self.reward, TaskReward):
            raise InputError(
                "the expert's rows carry no reward, so they cannot join batches on the task's "
                "reward. Set replay.policy_per_expert=none."
            )
        if mixes and not replay.expert_rows:
            raise InputError(
                f"replay.policy_per_expert={replay.policy_per_expert} leaves no expert row in a "
                f"batch of {replay.batch_size}. Lower it, or raise replay.batch_size."
            )
        if isinstance(self.reward, SQIL) and not mixes:
            raise InputError(
                "sqil pays only for the expert's rows, and no batch has any. Set "
                "replay.policy_per_expert=1, with a learner other than ppo."
            )

    def _check_sizes(self) -> None:
        learner = self.learner
        capacities = {
            "replay.capacity": self.replay.capacity,
            "reward.replay_capacity": self.reward.replay_capacity,
        }
        for key, capacity in capacities.items():
            if capacity is not None and capacity < 2 * self.envs:
                raise InputError(
                    f"{key} must be at least {2 * self.envs}, two rows for each of the "
                    f"{self.envs} environments, not {capacity}."
                )
        if isinstance(learner, PPO) and learner.minibatches > self.envs * self._rollout(learner):
            raise InputError(
                f"a batch of {self.envs * self._rollout(learner)} steps cannot make "
                f"{learner.minibatches} minibatches. Lower learner.minibatches, or raise "
                "replay.batch_size or learner.unroll."
            )
        if self.updates_by(self.span) >= 2**31:
            raise InputError("the run would make over 2^31 updates. Lower steps or replay.ratio.")
