"""Start a run, resume it, extend it, or find it already ended."""

import contextlib
import logging
import os
import tempfile
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import jax

from ail.config.presets import build_config
from ail.config.recipes import AUTO, FAST, STEER
from ail.config.run import Config
from ail.demos.sources import ARRAYS
from ail.envs.maker import EnvLike, EnvMaker
from ail.errors import InputError
from ail.identity import code
from ail.identity.extension import extend
from ail.identity.folders import (
    check_keeps_its_trial,
    default_directory,
    finished_without,
    stored_run,
)
from ail.identity.run import Identity, settings_to_resume
from ail.learners.steer import Steer
from ail.machine.host import keep_xla_to_one_thread
from ail.runs.directory import RunDirectory
from ail.runs.result import Result
from ail.settings import watch
from ail.settings.tree import apply
from ail.training import wandb_run
from ail.training.auto import pick_recipe
from ail.training.loggers import Logger
from ail.training.loop import Evaluated, Loop, Progress, Run
from ail.training.setup import Preparer, Setup

log = logging.getLogger(__name__)

T = TypeVar("T")
PathLike = str | os.PathLike[str]
Training = Generator[Evaluated, None, Result]
"""A run that yields each evaluation, and returns how it ended."""


class Options(NamedTuple):
    """How a run is carried out. None of it is a setting."""

    show: Callable[[Progress], None]
    started: float
    """When its start-up began, by `time.monotonic`."""
    logger: Logger | None = None
    overwrite: bool = False
    debug: bool = False
    keep_runs: bool = False


def to_its_end(evaluations: Generator[Evaluated, None, T]) -> T:
    """Let training go on unwatched, and return how it ended."""
    with contextlib.closing(evaluations):
        try:
            while True:
                next(evaluations)
        except StopIteration as end:
            return end.value


def configure(
    env: EnvLike, preset: PathLike, flags: Mapping[str, Any], settings: Mapping[str, Any]
) -> tuple[Preparer, Config, list[str]]:
    """Return a preparer with what Python has given, the settings, and any notice of `auto`'s."""
    maker, arrays, notices = EnvMaker.of(env), None, []
    given = {key: value for key, value in flags.items() if value is not None}
    if not isinstance(given.get("demos.source", ""), str | os.PathLike):
        arrays, given["demos.source"] = given["demos.source"], ARRAYS
    prepare = Preparer(maker.factory, arrays)
    if (preset := os.fspath(preset)).lower() == AUTO:
        preset, reason = pick_recipe(maker.name, [given, settings], prepare)
        notices.append(f"auto picks {preset}, since {reason}.")
    return prepare, build_config(maker.name, preset, [given, settings]), notices


def launching(
    env: EnvLike,
    preset: PathLike,
    flags: Mapping[str, Any],
    settings: Mapping[str, Any],
    out: PathLike | None,
    options: Options,
) -> Training:
    """Do what `ail.train` does, reporting progress. A flag of None was not given."""
    keep_xla_to_one_thread()
    prepare, config, notices = configure(env, preset, flags, settings)
    setup = prepare(config)

    def show(progress: Progress) -> None:
        while notices:  # only now, since a refusal is one message
            log.warning("%s", notices.pop())
        options.show(progress)

    if out is None:
        if os.fspath(preset).lower() == AUTO:
            preset = STEER if isinstance(config.learner, Steer) else FAST
        changed = config != configure(env, preset, {"seed": config.seed}, {})[1]
        # A preset's own length is no request to give up a shorter run's result.
        extends = config.checkpoint.keep or flags.get("steps") is not None or "steps" in settings
        out = default_directory(
            setup.identity,
            changed=changed,
            or_shorter=extends and not options.overwrite,
            any_code=options.keep_runs,
        )
    return (yield from _carry_out(setup, RunDirectory(out), options._replace(show=show)))


def resuming(directory: RunDirectory, options: Options) -> Training:
    """Carry a run to its end by the settings that it has stored."""
    keep_xla_to_one_thread()
    config = settings_to_resume(directory)
    if config is None:
        raise InputError(f"{directory.path} holds no run and no sweep. Give the --out of one.")
    return (yield from _carry_out(Preparer()(config), directory, options))


def train(runs: Sequence[Run], show: Callable[[Progress], None], started: float) -> None:
    """Carry a run, or a population, to its end, in directories that the caller has locked.

    Its start-up began at `started`, by `time.monotonic`.
    """
    to_its_end(_training(runs, show, started))


def _training(
    runs: Sequence[Run],
    show: Callable[[Progress], None],
    started: float,
    *,
    overwrite: bool = False,
    debug_from: int | None = None,
) -> Generator[Evaluated, None, None]:
    """Do what `train` does, and yield each evaluation. The keywords are those of `Loop`."""
    runs, unended, new = list(runs), [], []
    for number, run in enumerate(runs):
        identity, result = run.setup.identity, None if overwrite else run.directory.read_result()
        unended += [run] * (result is None)
        if result and result.status == "failed":
            continue
        if overwrite or not (stored := stored_run(run.directory, identity)):
            new.append(run)
        else:
            identity.adopt(run.directory, stored)
            runs[number] = run._replace(
                setup=run.setup._replace(config=identity.continuing(stored))
            )
        if result and result.status == "finished":
            run.directory.drop_checkpoint()
    if not unended:
        return
    heard = -1

    def recording_files(progress: Progress) -> None:
        nonlocal heard
        if heard != (heard := watch.events()):
            for setup, directory, _ in unended:
                setup.identity.record_later_files(directory)
        show(progress)

    with jax.default_device(runs[0].setup.device):
        # A fault in a user's component shows here, before anything is written.
        loop = Loop(runs, started, overwrite=overwrite, debug_from=debug_from)
        for setup, directory, _ in new:
            setup.identity.begin(directory)
    yield from loop.run(recording_files)


def _carry_out(setup: Setup, directory: RunDirectory, options: Options) -> Training:
    identity, overwrite, any_code = setup.identity, options.overwrite, options.keep_runs
    if setup.config.log.wandb:
        wandb_run.check_installed()
    # A refusal must not leave even a lock file behind.
    code.check_ours_as_loaded()
    check_keeps_its_trial(directory, identity, any_code=any_code)
    if overwrite:
        _check_overwritable(directory, setup)
    else:
        stored_run(directory, identity, or_shorter=True, any_code=any_code)
    with directory.lock():
        if not overwrite:
            _take_up(directory, identity, any_code=any_code)
            earlier = directory.read_result()
            if earlier and earlier.status == "finished":
                _note_other_scale(earlier, setup)
            if options.debug and earlier and earlier.status == "diverged":
                _repeat_divergence(setup, directory, earlier, options.show)
        runs, debug_from = [Run(setup, directory, options.logger)], 0 if options.debug else None
        yield from _training(
            runs, options.show, options.started, overwrite=overwrite, debug_from=debug_from
        )
        result = directory.read_result()
    assert result is not None
    return result


def _take_up(directory: RunDirectory, identity: Identity, *, any_code: bool) -> None:
    """Get any earlier run in a locked directory ready to go on as this one."""
    stored = stored_run(directory, identity, or_shorter=True, any_code=any_code)
    directory.forget_failure()
    if not stored:
        return
    if stored["steps"] < identity.config.steps:
        extend(directory, stored, identity)
    elif missed := finished_without(directory, stored, identity.config):
        log.warning(
            "the run has finished without %s. Add --overwrite to train it again.", ", ".join(missed)
        )
    identity.adopt(directory, directory.read_config() or {})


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
    config = setup.identity.continuing(directory.read_config() or {})
    config = apply(config, {"log.wandb": False})  # it is no new run
    setup = setup._replace(config=config, identity=setup.identity._replace(config=config))
    with tempfile.TemporaryDirectory() as folder:
        copy = RunDirectory(folder)
        setup.identity.begin(copy)
        directory.copy_checkpoint(copy)
        first = result.steps - 2 * setup.config.envs  # under `policy_lag`, it shows a call late
        to_its_end(_training([Run(setup, copy)], show, time.monotonic(), debug_from=first))


def _check_overwritable(directory: RunDirectory, setup: Setup) -> None:
    """Refuse to remove files that are not a run's, or that the new run takes its weights from."""
    directory.read_config()
    for key, path in setup.config.named_runs().items():
        if Path(path).resolve() == directory.path.resolve():
            raise InputError(
                f"--overwrite would remove the run that {key} names. Choose another --out."
            )
