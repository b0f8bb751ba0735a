"""All that a learner, reward source or network of your own needs. See docs/extending.md."""

from ail.data.batch import Batch, Metrics, weighted_mean
from ail.data.clock import Clock
from ail.data.rows import STEP, Rows
from ail.data.step import Step
from ail.errors import InputError
from ail.learners.base import (
    DeterministicLearner,
    Learner,
    OnPolicyLearner,
    StochasticLearner,
    cloning_loss,
    every,
)
from ail.learners.d4pg import D4PG, D4PGState
from ail.learners.ppo import PPO, Experience, PPOState
from ail.learners.recurrent import RecurrentSAC
from ail.learners.sac import SAC, SACState
from ail.learners.soft_q import SoftQLearner, SoftQState
from ail.learners.td3 import TD3, TD3State
from ail.networks.categorical import Categorical
from ail.networks.critics import Critic, DuelingCritic, TwinCritic
from ail.networks.mlp import MLP, Params
from ail.networks.optimiser import Trainable, clipped_adam
from ail.networks.policies import (
    CustomPolicy,
    DeterministicPolicy,
    GaussianPolicy,
    Noisy,
    TanhNormal,
)
from ail.networks.recurrent import Cell
from ail.rewards.base import Context, RewardSource
from ail.rewards.discriminator import Discriminator, DiscriminatorState
from ail.rewards.examples import Examples, Fit
from ail.rewards.functions import RewardFunction
from ail.rewards.objectives import Objective
from ail.rewards.regularisers import Regulariser
from ail.settings.fields import component, setting, static

__all__ = [
    "D4PG",
    "MLP",
    "PPO",
    "SAC",
    "STEP",
    "TD3",
    "Batch",
    "Categorical",
    "Cell",
    "Clock",
    "Context",
    "Critic",
    "CustomPolicy",
    "D4PGState",
    "DeterministicLearner",
    "DeterministicPolicy",
    "Discriminator",
    "DiscriminatorState",
    "DuelingCritic",
    "Examples",
    "Experience",
    "Fit",
    "GaussianPolicy",
    "InputError",
    "Learner",
    "Metrics",
    "Noisy",
    "Objective",
    "OnPolicyLearner",
    "PPOState",
    "Params",
    "RecurrentSAC",
    "Regulariser",
    "RewardFunction",
    "RewardSource",
    "Rows",
    "SACState",
    "SoftQLearner",
    "SoftQState",
    "Step",
    "StochasticLearner",
    "TD3State",
    "TanhNormal",
    "Trainable",
    "TwinCritic",
    "clipped_adam",
    "cloning_loss",
    "component",
    "every",
    "setting",
    "static",
    "weighted_mean",
]
