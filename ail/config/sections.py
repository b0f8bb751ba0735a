"""The sections of a run's settings that belong to no learner or reward."""

from typing import Literal

from ail.settings.fields import component, setting

MAX_SEED = 2**32 - 1
MAX_STEPS = 10**9  # counters on the device are 32-bit
REPLAYS = {"learner.replays": True}


@component
class DemoSettings:
    """Which demonstrations are learnt from."""

    source: str | None = setting(
        "bundled", "`bundled`, `official`, `official-human`, `tfds:NAME/CONFIG`, a path, or none."
    )
    trajectories: int | None = setting(
        None, "Episodes used. If none: 11 of a bundled or official set, else all.", least=1
    )
    stride: int | None = setting(
        None, "One transition in this many is used. If none: 20 for those, else 1.", least=1
    )
    seed: int | None = setting(
        None, "Picks the episodes and offsets. If none, the run's seed.", least=0, most=MAX_SEED
    )
    expert_return: float | None = setting(
        None, "The return that scores 1. If none, the demonstrations' mean."
    )
    mirror: str | None = setting(
        None, "The address of a folder with the official files. If none, `AIL_MIRROR`."
    )


@component
class ReplaySettings:
    """How the agent's steps are kept and drawn."""

    start: int = setting(10_000, "Steps before learning begins.", least=0, requires=REPLAYS)
    capacity: int = setting(
        3_000_000,
        "Newest rows that the learner draws from: one a step, and one an episode.",
        least=1,
        study="C28",
        grid=(300_000, 1_000_000, 3_000_000),
        requires=REPLAYS,
    )
    batch_size: int = setting(
        256,
        "Rows in a batch; for PPO, fragments.",
        least=1,
        study="C7",
        grid=(64, 128, 256, 512, 1024),
    )
    ratio: float = setting(
        256.0,
        "Rows drawn a step: there are ratio / batch_size updates.",
        least=0,
        study="C27",
        grid=(64.0, 128.0, 256.0, 512.0, 1024.0),
        requires=REPLAYS,
    )
    policy_per_expert: int | None = setting(
        None,
        "Policy rows for each expert row in the learner's batches.",
        least=1,
        study="C33",
        grid=(3, 7, 15, 63, None),
        requires=REPLAYS,
    )

    def fragments(self, envs: int) -> int:
        """Return how many of an on-policy batch's fragments each environment gives."""
        return -(-self.batch_size // envs)

    @property
    def expert_rows(self) -> int:
        """How many rows of the learner's batch are the expert's."""
        ratio = self.policy_per_expert
        return 0 if ratio is None else self.batch_size // (ratio + 1)


@component
class PretrainSettings:
    """Behaviour cloning, before the first step in the environment."""

    steps: int = setting(
        0, "Adam steps; 0 for none.", least=0, most=MAX_STEPS, study="C34", grid=(0, 100_000)
    )
    learning_rate: float = setting(1e-4, "Adam's.", above=0, traced=True)
    batch_size: int = setting(256, "Rows in a batch.", least=1)


@component
class EvalSettings:
    """Roll-outs of the policy on the true reward. A run always ends with one."""

    every: int | None = setting(None, "Steps between two. If none, a tenth of the run.", least=1)
    episodes: int = setting(50, "Episodes in each.", least=1)
    action: Literal["mode", "sample", "mean"] = setting(
        "mode",
        "The policy's likeliest, one drawn as in training, or the mean of five.",
        study="C29",
    )


@component
class CheckpointSettings:
    """Saving all that an exact resume needs."""

    every: int = setting(20_000, "Steps between two checkpoints.", least=1)


@component
class LogSettings:
    """The rows of `metrics.jsonl`. A run always ends with one."""

    every: int = setting(1_000, "Steps between two rows.", least=1)
    tensorboard: bool = setting(False, "Also write the logs to `tensorboard/` in the run.")
