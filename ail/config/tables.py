"""The learners and reward sources that a run can name. A new one is a line here."""

from ail.baselines.csil import CSIL, CoherentReward
from ail.baselines.iq_learn import IQLearn
from ail.baselines.ls_iq import LSIQ
from ail.learners.d4pg import D4PG
from ail.learners.nearest import Nearest
from ail.learners.ppo import PPO
from ail.learners.recurrent import RecurrentSAC
from ail.learners.sac import SAC
from ail.learners.steer import Steer
from ail.learners.td3 import TD3
from ail.rewards.discriminator import Discriminator
from ail.rewards.drail import DRAIL
from ail.rewards.fixed import SQIL, ConstantReward, NoReward, TaskReward
from ail.rewards.pwil import PWIL

LEARNERS: dict[str, type] = {
    "sac": SAC,
    "td3": TD3,
    "d4pg": D4PG,
    "ppo": PPO,
    "recurrent_sac": RecurrentSAC,
    "iq_learn": IQLearn,
    "ls_iq": LSIQ,
    "csil": CSIL,
    "steer": Steer,
    "nearest": Nearest,
}
REWARDS: dict[str, type] = {
    "discriminator": Discriminator,
    "drail": DRAIL,
    "constant": ConstantReward,
    "sqil": SQIL,
    "pwil": PWIL,
    "task": TaskReward,
    "coherent": CoherentReward,
    "none": NoReward,
}
