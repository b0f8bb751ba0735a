"""Reward sources. A new one is a class here and a line in `REWARDS`."""

from ail.rewards.discriminator import Discriminator
from ail.rewards.fixed import ConstantReward, TaskReward

REWARDS: dict[str, type] = {
    "discriminator": Discriminator,
    "constant": ConstantReward,
    "task": TaskReward,
}
