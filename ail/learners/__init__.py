"""Reinforcement learners. A new one is a file here and a line in `LEARNERS`."""

from ail.learners.d4pg import D4PG
from ail.learners.ppo import PPO
from ail.learners.recurrent import RecurrentSAC
from ail.learners.sac import SAC
from ail.learners.td3 import TD3

LEARNERS: dict[str, type] = {
    "sac": SAC,
    "td3": TD3,
    "d4pg": D4PG,
    "ppo": PPO,
    "recurrent_sac": RecurrentSAC,
}
