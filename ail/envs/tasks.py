"""The locomotion tasks' names and time limit."""

from ail.envs.bodies import BODIES

TASKS, TIME_LIMIT = BODIES, 1000
