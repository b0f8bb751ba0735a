"""The `pretrain` section of a run's settings."""

from ail.data.clock import MAX_STEPS
from ail.settings.fields import component, setting


@component
class PretrainSettings:
    """Behaviour cloning, before the first step in the environment."""

    steps: int = setting(
        0, "Adam steps; 0 for none.", least=0, most=MAX_STEPS, study="C34", grid=(0, 100_000)
    )
    learning_rate: float = setting(1e-4, "Adam's.", above=0, traced=True)
    batch_size: int = setting(256, "Rows in a batch.", least=1)
