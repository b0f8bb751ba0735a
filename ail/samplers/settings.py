"""The `replay` section of a run's settings, which samplers interpret."""

from ail.settings.fields import component, setting

REPLAYS = {"learner.sampler.replays": True}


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
