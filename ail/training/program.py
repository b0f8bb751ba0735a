"""Training from a Python program: an evaluation at a time, or to its end."""

import atexit
import inspect
import logging
import time
import weakref
from collections.abc import Mapping
from typing import Any

from ail.envs.maker import EnvLike
from ail.errors import InputError
from ail.runs.result import Result
from ail.settings.keywords import Keywords
from ail.training.launch import Options, PathLike, Training, launching, to_its_end
from ail.training.loggers import Logger

log = logging.getLogger(__name__)

_begun: weakref.WeakSet[Training] = weakref.WeakSet()


def train(
    env: EnvLike,
    preset: PathLike = "auto",
    *,
    demos: Any = None,
    seed: int | None = None,
    steps: int | None = None,
    out: PathLike | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    logger: Logger | None = None,
    overwrite: bool = False,
    debug: bool = False,
    keep_runs: bool = False,
) -> Training:
    """Return a generator that trains an agent, or resumes or extends the same run in `out`.

    It yields each evaluation's `row` and `policy`, with the run's `directory`, and returns how the
    run ended. Closing or dropping it saves a checkpoint, from which the same call resumes exactly.

    `env` is a name, or a function that makes a Gymnasium environment. `demos` is a name, a path, a
    mapping of flat columns or a list of episodes. `settings` maps dotted keys to values, as `--set`
    does. `logger`, such as one of Acme's, is given each row of the logs as it is made. `overwrite`,
    `debug` and `keep_runs` do what the flags of those names do.
    Bad input raises `ail.InputError` before anything is written.
    """
    if logger is not None and not callable(getattr(logger, "write", None)):
        raise InputError(f"logger needs a method `write(row)`, which {logger!r} does not have.")
    keywords = Keywords.of(env_kwargs or {}, "env_kwargs").dump()
    flags = {"demos.source": demos, "seed": seed, "steps": steps, "env_kwargs": keywords}

    def evaluations() -> Training:
        options = Options(lambda _: None, time.monotonic(), logger, overwrite, debug, keep_runs)
        result = yield from launching(env, preset, flags, settings or {}, out, options)
        if result.status == "diverged":  # which a `for` loop would not show
            log.warning("the run diverged at step %d: %s.", result.steps, result.reason)
        return result

    _begun.add(training := evaluations())
    return training


def run(*arguments: Any, **keywords: Any) -> Result:
    """Run `ail.train` to its end with the same arguments, and return the `Result`."""
    return to_its_end(train(*arguments, **keywords))


vars(run)["__signature__"] = inspect.signature(train).replace(return_annotation=Result)


@atexit.register
def _close_all() -> None:
    """Python itself would close them only when too little is left to save a checkpoint with."""
    for training in list(_begun):
        if inspect.getgeneratorstate(training) == inspect.GEN_SUSPENDED:
            training.close()
