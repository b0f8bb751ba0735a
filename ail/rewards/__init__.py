"""Reward sources. A new one is a class here and a line in `REWARDS`."""

from ail.rewards.discriminator import Discriminator
from ail.rewards.fixed import SQIL, ConstantReward, TaskReward
from ail.rewards.pwil import PWIL

REWARDS: dict[str, type] = {
    "discriminator": Discriminator,
    "constant": ConstantReward,
    "sqil": SQIL,
    "pwil": PWIL,
    "task": TaskReward,
}
