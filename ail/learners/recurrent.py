"""SAC with memory. The losses are SAC's own: only the networks and the batches differ."""

from typing import Any, ClassVar

from ail.learners.sac import SAC
from ail.networks.recurrent import CELLS, LSTM, Cell, Memory, RecurrentCritic, RecurrentPolicy
from ail.samplers.sequences import Sequences
from ail.settings.fields import component, one_of, setting


@component
class RecurrentSAC(SAC):
    """Each observation in its batches is a `History`. The target critic has a cell of its own."""

    takes_discrete_actions: ClassVar[bool] = True

    cell: Cell = one_of(CELLS, LSTM(), "One in the policy, and one in the critics.")
    cell_size: int = setting(32, "Units in each.", least=1)
    sequence: int = setting(8, "Consecutive rows of a batch that are trained together.", least=1)
    burn_in: int = setting(8, "Earlier steps that warm the cells up, with no gradient.", least=0)

    @property
    def sampler(self) -> Sequences:
        """How its rows are drawn, and when."""
        return Sequences(self.window, length=self.sequence, burn_in=self.burn_in)

    def policy(self, action_size: int) -> Any:
        """Return the policy network."""
        return RecurrentPolicy(super().policy(action_size), Memory(self.cell, self.cell_size))

    @property
    def critic(self) -> Any:
        """The critic network."""
        return RecurrentCritic(super().critic, Memory(self.cell, self.cell_size))
