"""The sections of a run's settings that belong to no learner or reward."""

from collections.abc import Sequence
from typing import Literal

from ail.data.episode import Episode
from ail.settings.fields import component, setting

MAX_SEED = 2**32 - 1


@component
class DemoSettings:
    """Which demonstrations are learnt from."""

    source: str | None = setting(
        "bundled",
        "`bundled`, `official`, `official-human`, `tfds:NAME/CONFIG`, `minari:ID`, a path or none.",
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
    actions: bool = setting(True, "If off, any actions are left out, to learn from states alone.")
    expert_return: float | None = setting(
        None, "The return that scores 1. If none, the demonstrations' mean."
    )
    mirror: str | None = setting(
        None, "The address of a folder with the official files. If none, `AIL_MIRROR`."
    )

    def have_actions(self, episodes: Sequence[Episode]) -> bool:
        """Whether a run is given the actions of a source with these episodes."""
        return self.actions and all(episode.actions is not None for episode in episodes)


@component
class EvalSettings:
    """Roll-outs of the policy on the true reward. A run always ends with one."""

    every: int | None = setting(None, "Steps between two. If none, a tenth of the run.", least=1)
    episodes: int = setting(50, "Episodes in each.", least=1)
    interim_episodes: int | None = setting(
        None, "The most episodes in each but the last. A protocol ignores it.", least=1
    )
    action: Literal["mode", "sample", "mean"] = setting(
        "mode",
        "The policy's likeliest, one drawn as in training, or the mean of five.",
        study="C29",
    )


@component
class CheckpointSettings:
    """Saving all that an exact resume needs."""

    every: int = setting(20_000, "Steps between two checkpoints.", least=1)
    keep: bool = setting(False, "Keep one from the run's end, so that more `steps` can extend it.")


@component
class LogSettings:
    """The rows of `metrics.jsonl`. A run always ends with one."""

    every: int = setting(1_000, "Steps between two rows.", least=1)
    tensorboard: bool = setting(False, "Also write the logs to `tensorboard/` in the run.")
    wandb: bool = setting(False, "Also send the settings and the logs to Weights & Biases.")
