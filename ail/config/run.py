"""Every setting of a run."""

from collections.abc import Callable
from typing import Any, Literal

from ail.benchmark.protocols import PROTOCOLS
from ail.config.rules import RULES
from ail.config.sections import (
    MAX_SEED,
    CheckpointSettings,
    DemoSettings,
    EvalSettings,
    LogSettings,
)
from ail.config.steer_rules import STEER_RULES
from ail.config.tables import LEARNERS, REWARDS
from ail.data.clock import MAX_STEPS
from ail.data.encoding import Encoding
from ail.envs.maker import EnvMaker
from ail.learners.base import Learner
from ail.learners.inverse import InverseModel
from ail.learners.pretraining import PretrainSettings
from ail.learners.sac import SAC
from ail.rewards.base import RewardSource
from ail.rewards.discriminator import Discriminator
from ail.samplers.settings import REPLAYS, ReplaySettings
from ail.settings.fields import component, one_of, setting
from ail.settings.keywords import Keywords


@component
class Config:
    """A run. A dotted key, such as `replay.start`, is a path through these fields."""

    env: str = setting("hopper", "One of the tasks, a Gymnasium id or MODULE:ID.")
    env_kwargs: Keywords = setting(Keywords(), "For a Gymnasium environment, as `env_kwargs.NAME`.")
    time_limit: int | None = setting(
        None, "Steps in an episode. If none: the task's, else the longest demonstration's.", least=1
    )
    action_limit: float | None = setting(
        None, "Bounds actions that have no bounds. If none: just past those shown.", above=0
    )
    method: str = setting(
        "custom", "A label. Unless set, the preset's name, plus any other learner or reward."
    )
    protocol: str | None = setting(
        None, "The protocol that the run follows. It becomes none if it does not.", among=PROTOCOLS
    )
    tuned_on: str | None = setting(
        None, "A label: the seeds that these settings were chosen on, such as `0 1 2`."
    )
    by_rule: tuple[str, ...] = setting(
        (),
        "The keys that a recipe works out from the task. Setting one takes it off the list.",
        among=RULES | STEER_RULES,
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
    kernels: Literal["auto", "xla", "native"] = setting(
        "auto", "Whose code runs the networks on a CPU. `auto` is native where that can be built."
    )
    precision: Literal["auto", "float32", "bfloat16"] = setting(
        "auto", "Of the inputs to matrix products, which are summed in float32. `auto` is float32."
    )
    policy_lag: Literal["auto", 0, 1] = setting(
        "auto",
        "With 1, the simulators step while the updates run, on actions from before them. `auto` is "
        "1 on an accelerator and 0 on a CPU.",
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
    chunk: int = setting(
        1, "Steps whose actions are chosen at once, and played open loop.", least=1, most=100
    )
    demos: DemoSettings = DemoSettings()
    observations: Encoding = Encoding()
    replay: ReplaySettings = ReplaySettings()
    pretrain: PretrainSettings = PretrainSettings()
    learner: Learner = one_of(LEARNERS, SAC(), "The reinforcement learner.", study="C8")
    reward: RewardSource = one_of(REWARDS, Discriminator(), "Where its rewards come from.")
    inverse_model: InverseModel = InverseModel()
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
        return self.learner.sampler.updates_by(step, self)

    def replay_rows(self) -> int:
        """Return how many rows replay keeps for each environment."""
        reward = self.reward
        for_reward = reward.replay_capacity or (self.replay.capacity if reward.learns else 0)
        return self.learner.sampler.replay_rows(self, self.span, for_reward)

    def named_runs(self) -> dict[str, str]:
        """Return the path of each run that it takes weights from, by the key that names it."""
        paths = {"start_from": self.start_from, "reward.frozen": self.reward.frozen}
        return {key: path for key, path in paths.items() if path}
