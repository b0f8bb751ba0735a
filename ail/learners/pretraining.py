"""The `pretrain` section of a run's settings."""

from ail.data.clock import MAX_STEPS
from ail.settings.fields import component, setting


@component
class PretrainSettings:
    """Updates that fall due without steps: behaviour cloning, or an offline learner's own."""

    steps: int = setting(
        0, "Adam steps; 0 for none.", least=0, most=MAX_STEPS, study="C34", grid=(0, 100_000)
    )
    learning_rate: float = setting(1e-4, "Adam's.", above=0, traced=True)
    decay: float = setting(
        0.0, "Share of that rate lost over the steps, along a cosine.", least=0, most=1, traced=True
    )
    batch_size: int = setting(256, "Rows in a batch.", least=1)
    evaluations: int = setting(
        0, "So many are spread over the steps, each with a row of metrics.", least=0
    )

    @property
    def eval_every(self) -> int | None:
        """The steps between two evaluations, if there are any."""
        return -(-self.steps // self.evaluations) if self.evaluations else None
