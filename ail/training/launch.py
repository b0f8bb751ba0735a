"""Start a run, resume it, extend it, or find it already ended."""

import functools
import logging
import os
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax

from ail.config.earlier import as_begun
from ail.config.presets import build_config
from ail.demos.sources import ARRAYS
from ail.envs.maker import EnvLike, EnvMaker
from ail.errors import InputError
from ail.runs.directory import RunDirectory
from ail.runs.result import Result
from ail.settings.keywords import Keywords
from ail.settings.tree import apply
from ail.training import wandb_run
from ail.training.extension import extend
from ail.training.identity import Identity
from ail.training.loggers import Logger
from ail.training.loop import Loop, Progress, Run
from ail.training.placing import (
    check_keeps_its_trial,
    default_directory,
    finished_without,
    stored_run,
)
from ail.training.setup import Preparer, Setup

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]


def run(
    env: EnvLike,
    preset: PathLike = "fast",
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
) -> Result:
    """Train an agent, or resume or extend the same run in `out`, and return how it ended.

    `env` is a name, or a function that makes a Gymnasium environment. `demos` is a name, a path, a
    mapping of flat columns or a list of episodes. `settings` maps dotted keys to values, as `--set`
    does. `logger`, such as one of Acme's, is given each row of the logs as it is made. `overwrite`
    and `debug` do what the flags of those names do.
    Bad input raises `ail.InputError` before anything is written.
    """
    if logger is not None and not callable(getattr(logger, "write", None)):
        raise InputError(f"logger needs a method `write(row)`, which {logger!r} does not have.")
    keywords = Keywords.of(env_kwargs or {}, "env_kwargs").dump()
    flags = {"demos.source": demos, "seed": seed, "steps": steps, "env_kwargs": keywords}
    return launch(
        env,
        preset,
        flags,
        settings or {},
        out,
        lambda _: None,
        time.monotonic(),
        logger,
        overwrite,
        debug,
    )


def launch(
    env: EnvLike,
    preset: PathLike,
    flags: Mapping[str, Any],
    settings: Mapping[str, Any],
    out: PathLike | None,
    show: Callable[[Progress], None],
    started: float,
    logger: Logger | None = None,
    overwrite: bool = False,
    debug: bool = False,
) -> Result:
    """Do what `run` does, reporting progress. A flag of None was not given."""
    maker, arrays = EnvMaker.of(env), None
    given = {key: value for key, value in flags.items() if value is not None}
    if not isinstance(given.get("demos.source", ""), str | os.PathLike):
        arrays, given["demos.source"] = given["demos.source"], ARRAYS
    prepare = Preparer(maker.factory, arrays)
    build = functools.partial(build_config, maker.name, os.fspath(preset))
    setup = prepare(config := build([given, settings]))
    if out is None:
        changed = config != build([{"seed": config.seed}])
        # A preset's own length is no request to give up a shorter run's result.
        extends = not overwrite and (config.checkpoint.keep or "steps" in {*given, *settings})
        out = default_directory(Identity.of(setup), changed=changed, or_shorter=extends)
    if setup.config.log.wandb:
        wandb_run.check_installed()
    identity = Identity.of(setup)
    directory = RunDirectory(out)
    # A refusal must not leave even a lock file behind.
    check_keeps_its_trial(directory, identity)
    if overwrite:
        _check_overwritable(directory, setup)
    else:
        stored_run(directory, identity, or_shorter=True)
    with directory.lock():
        if not overwrite:
            _take_up(directory, identity)
            earlier = directory.read_result()
            if earlier and earlier.status == "finished":
                _note_other_scale(earlier, setup)
            if debug and earlier and earlier.status == "diverged":
                _repeat_divergence(setup, directory, earlier, show)
        runs = [Run(setup, directory, logger)]
        train(runs, show, started, overwrite=overwrite, debug_from=0 if debug else None)
        result = directory.read_result()
    assert result is not None
    return result


def train(
    runs: Sequence[Run],
    show: Callable[[Progress], None],
    started: float,
    *,
    overwrite: bool = False,
    debug_from: int | None = None,
) -> None:
    """Carry a run, or a population, to its end, in directories that the caller has locked.

    Its start-up began at `started`, by `time.monotonic`. The keywords are those of `Loop`.
    """
    runs, records, ended = list(runs), [], 0
    for number, (setup, directory, _) in enumerate(runs):
        result = None if overwrite else directory.read_result()
        ended += result is not None
        if result and result.status == "failed":
            continue
        identity = Identity.of(setup)
        if overwrite or not (stored := stored_run(directory, identity)):
            records.append((directory, identity.record()))
        else:
            config = as_begun(setup.config, stored)
            runs[number] = runs[number]._replace(setup=setup._replace(config=config))
            if (record := identity.relabelled(stored, ended=result is not None)) != stored:
                directory.write_config(record)
        if result and result.status == "finished":
            directory.drop_checkpoint()
    if ended < len(runs):
        with jax.default_device(runs[0].setup.device):
            # A fault in a user's component shows here, before anything is written.
            loop = Loop(runs, started, overwrite=overwrite, debug_from=debug_from)
            for directory, record in records:
                directory.write_config(record)
            loop.run(show)


def _take_up(directory: RunDirectory, identity: Identity) -> None:
    """Get any earlier run in a locked directory ready to go on as this one."""
    stored = stored_run(directory, identity, or_shorter=True)
    directory.forget_failure()
    if stored and stored["steps"] < identity.config.steps:
        extend(directory, stored, identity)
    elif stored and (missed := finished_without(directory, stored, identity.config)):
        log.warning(
            "the run has finished without %s. Add --overwrite to train it again.", ", ".join(missed)
        )


def _note_other_scale(result: Result, setup: Setup) -> None:
    """Training never sees the recorded rewards, so correcting them makes no other run."""
    then, now = (
        "none" if ends.expert_return is None else f"{ends.expert_return:,.6g}"
        for ends in (result, setup.score_scale)
    )
    if then != now:
        log.warning(
            "the run's scores are out of date: the expert's return was %s and is now %s. Its "
            "returns still hold. Add --overwrite to train and score it again.",
            *(then, now),
        )


def _repeat_divergence(
    setup: Setup, directory: RunDirectory, result: Result, show: Callable[[Progress], None]
) -> None:
    """Train a copy from the last good checkpoint, and without jit only for its last steps."""
    setup = setup._replace(config=apply(setup.config, {"log.wandb": False}))  # it is no new run
    with tempfile.TemporaryDirectory() as folder:
        copy = RunDirectory(folder)
        copy.write_config(directory.read_config() or {})
        directory.copy_checkpoint(copy)
        first = result.steps - 2 * setup.config.envs  # under `policy_lag`, it shows a call late
        train([Run(setup, copy)], show, time.monotonic(), debug_from=first)


def _check_overwritable(directory: RunDirectory, setup: Setup) -> None:
    """Refuse to remove files that are not a run's, or that the new run takes its weights from."""
    directory.read_config()
    for key, path in setup.config.named_runs().items():
        if Path(path).resolve() == directory.path.resolve():
            raise InputError(
                f"--overwrite would remove the run that {key} names. Choose another --out."
            )
