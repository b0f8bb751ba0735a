"""Load demonstrations for a task. Apart from the rest of a run's set-up, so as not to load JAX."""

import os

from ail.data.episode import Episode
from ail.demos.checks import check_fit
from ail.demos.sources import BUNDLED, read_source
from ail.envs.locomotion import make_env
from ail.envs.tasks import task_name


def load_demos(
    source: str | os.PathLike[str] = BUNDLED, env: str | None = None, *, mirror: str | None = None
) -> list[Episode]:
    """Return every episode of `source`, whole. Given a task, check that they fit it."""
    source, task = os.fspath(source), None if env is None else task_name(env)
    episodes = read_source(source, task, mirror)
    if task is not None:
        check_fit(episodes, source, task, make_env(task))
    return episodes
