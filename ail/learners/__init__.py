"""Reinforcement learners. A new one is a file here and a line in `LEARNERS`."""

from ail.learners.sac import SAC

LEARNERS: dict[str, type] = {"sac": SAC}
