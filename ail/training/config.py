"""Every setting of a run, and the checks that span several of them."""

import logging
from typing import Literal

from ail.data.encoding import Encoding
from ail.envs.tasks import TASKS
from ail.errors import InputError
from ail.learners import LEARNERS
from ail.learners.base import Learner
from ail.learners.sac import SAC
from ail.rewards import REWARDS
from ail.rewards.base import RewardSource
from ail.rewards.discriminator import Discriminator
from ail.rewards.fixed import TaskReward
from ail.settings.fields import component, one_of, setting
from ail.training.sections import (
    MAX_SEED,
    MAX_STEPS,
    CheckpointSettings,
    DemoSettings,
    EvalSettings,
    LogSettings,
    PretrainSettings,
    ReplaySettings,
)

log = logging.getLogger(__name__)


@component
class Config:
    """A run. A dotted key, such as `replay.start`, is a path through these fields."""

    env: str = setting("hopper", "The task.", among=TASKS)
    method: str = setting("custom", "A label for the run: its preset's name unless set.")
    seed: int = setting(0, "Of everything random.", least=0, most=MAX_SEED)
    steps: int = setting(1_000_000, "Transitions, over all environments.", least=0, most=MAX_STEPS)
    device: Literal["auto", "cpu", "gpu", "tpu"] = setting(
        "auto", "Where updates run. A named one never falls back."
    )
    envs: int = setting(8, "Environments stepped together.", least=1)
    combined_updates: int = setting(
        8, "Updates wait until this many are due, then run in one call.", least=1, study="C56"
    )
    demos: DemoSettings = DemoSettings()
    observations: Encoding = Encoding()
    replay: ReplaySettings = ReplaySettings()
    pretrain: PretrainSettings = PretrainSettings()
    learner: Learner = one_of(LEARNERS, SAC())
    reward: RewardSource = one_of(REWARDS, Discriminator())
    eval: EvalSettings = EvalSettings()
    checkpoint: CheckpointSettings = CheckpointSettings()
    log: LogSettings = LogSettings()

    def updates_by(self, step: int) -> int:
        """Return how many updates have been made once `step` steps have been taken."""
        due = max(0, step - self.replay.start) * self.replay.ratio // self.replay.batch_size
        return int(due) // self.combined_updates * self.combined_updates

    def check(self) -> None:
        """Refuse settings that contradict one another, and give notice of idle ones."""
        replay = self.replay
        needs_demos = {
            "the discriminator": self.reward.learns,
            "pretrain.steps": self.pretrain.steps > 0,
            "observations.normalisation=fixed": self.observations.normalisation == "fixed",
            "replay.policy_per_expert": replay.policy_per_expert is not None,
        }
        if self.demos.source is None and any(needs_demos.values()):
            needed = ", ".join(name for name, needs in needs_demos.items() if needs)
            raise InputError(f"demonstrations are needed for {needed}. Give them with --demos.")
        if replay.policy_per_expert is not None and isinstance(self.reward, TaskReward):
            raise InputError(
                "the expert's rows carry no reward, so they cannot join batches on the task's "
                "reward. Set replay.policy_per_expert=none."
            )
        if replay.policy_per_expert is not None and not replay.expert_rows:
            raise InputError(
                f"replay.policy_per_expert={replay.policy_per_expert} leaves no expert row in a "
                f"batch of {replay.batch_size}. Lower it, or raise replay.batch_size."
            )
        if replay.capacity < 2 * self.envs:
            raise InputError(
                f"replay.capacity must be at least {2 * self.envs}, two rows for each of the "
                f"{self.envs} environments, not {replay.capacity}."
            )
        if self.updates_by(self.steps) >= 2**31:
            raise InputError("the run would make over 2^31 updates. Lower steps or replay.ratio.")
        if self.steps and not self.updates_by(self.steps):
            log.warning(
                "no update falls due in %d steps, with replay.start=%d and replay.ratio=%g.",
                *(self.steps, replay.start, replay.ratio),
            )
