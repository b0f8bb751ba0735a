"""All that a reward, regulariser, learner or cell of your own needs. See docs/extending.md."""

from ail.data.batch import Batch, Metrics, weighted_mean
from ail.data.clock import Clock
from ail.learners.base import DeterministicLearner, Learner, OnPolicyLearner, StochasticLearner
from ail.learners.d4pg import D4PG
from ail.learners.ppo import PPO
from ail.learners.recurrent import RecurrentSAC
from ail.learners.sac import SAC
from ail.learners.td3 import TD3
from ail.networks.critics import Critic, TwinCritic
from ail.networks.optimiser import Trainable
from ail.networks.recurrent import Cell
from ail.rewards.base import RewardSource
from ail.rewards.examples import Examples, Fit
from ail.rewards.functions import RewardFunction
from ail.rewards.regularisers import Regulariser
from ail.settings.fields import component, setting

__all__ = [
    "D4PG",
    "PPO",
    "SAC",
    "TD3",
    "Batch",
    "Cell",
    "Clock",
    "Critic",
    "DeterministicLearner",
    "Examples",
    "Fit",
    "Learner",
    "Metrics",
    "OnPolicyLearner",
    "RecurrentSAC",
    "Regulariser",
    "RewardFunction",
    "RewardSource",
    "StochasticLearner",
    "Trainable",
    "TwinCritic",
    "component",
    "setting",
    "weighted_mean",
]
