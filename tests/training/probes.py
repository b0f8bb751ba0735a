"""Small runs on the probe environment."""

import functools

import numpy as np

from ail.config.run import Config
from ail.data.episode import Episode
from ail.data.expert import ExpertData
from ail.settings.tree import apply
from ail.training.trainer import Trainer

PROBE = {
    "steps": 3000,
    "replay": {"start": 0, "batch_size": 32, "ratio": 32},
    "learner": {"policy_width": 16, "critic_width": 16, "learning_rate": 0.01, "decay": 1},
    "learner.discount": 0.8,
    "learner.tau": 0.1,
}
TRUE_REWARD = {
    "reward": "task",
    "observations": {"normalisation": "online", "absorbing": False},
    "learner.initial_temperature": 1e-4,
}


def advance(trainer, until=None):
    while trainer.pretraining:
        trainer.pretrain()
    while trainer.step < (until or trainer.config.steps):
        trainer.advance()
    return trainer.members[0]


def probe(make_env, *changes, expert=None):
    config = functools.reduce(apply, (PROBE, *changes), Config())
    return Trainer([config], make_env, [expert] if expert else [])


def train(make_env, *changes, expert=None, until=None):
    return advance(probe(make_env, *changes, expert=expert), until)


def counting_expert(action):
    episode = Episode(np.arange(6.0)[:, None], np.full((5, 1), action), None, False)
    return ExpertData.of([(episode, range(5))])
