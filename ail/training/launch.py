"""Start a run, resume it, or find it already ended."""

import glob
import hashlib
import itertools
import os
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax

from ail.config.earlier import as_begun
from ail.config.presets import build_config
from ail.config.run import Config
from ail.demos.sources import ARRAYS
from ail.envs.maker import EnvLike, EnvMaker
from ail.envs.names import is_factory
from ail.errors import InputError
from ail.files import safe_name
from ail.runs.directory import RunDirectory
from ail.runs.result import Result
from ail.settings import plugins
from ail.settings.keywords import Keywords
from ail.settings.tree import apply, differences, dump, sources
from ail.training.loggers import Logger
from ail.training.loop import Loop, Progress, Run
from ail.training.recorder import check_same_demos
from ail.training.setup import Preparer, Setup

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
    """Train an agent, or resume the same run in `out`, and return how it ended.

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
    config = build_config(maker.name, os.fspath(preset), [given, settings])
    setup = Preparer(maker.factory, arrays)(config)
    if out is None:
        plain = build_config(maker.name, os.fspath(preset), [{"seed": config.seed}])
        out = _default_directory(setup, changed=config != plain)
    directory = RunDirectory(out)
    # A refusal must not leave even a lock file behind.
    if overwrite:
        _check_overwritable(directory, setup)
    else:
        _has_run(directory, setup)
    with directory.lock():
        if not overwrite:
            directory.forget_failure()
            earlier = directory.read_result()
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
    runs, new, ended = list(runs), [], 0
    for number, (setup, directory, _) in enumerate(runs):
        result = None if overwrite else directory.read_result()
        ended += result is not None
        if result and result.status == "failed":
            continue
        if overwrite or not _has_run(directory, setup):
            new.append((directory, _record(setup)))
        else:
            config = as_begun(setup.config, directory.read_config() or {})
            runs[number] = runs[number]._replace(setup=setup._replace(config=config))
        if result:
            check_same_demos(result.demos_sha256, setup, directory)
        if result and result.status == "finished":
            directory.drop_checkpoint()
    if ended < len(runs):
        with jax.default_device(runs[0].setup.device):
            # A fault in a user's component shows here, before anything is written.
            loop = Loop(runs, started, overwrite=overwrite, debug_from=debug_from)
            for directory, record in new:
                directory.write_config(record)
            loop.run(show)


def _repeat_divergence(
    setup: Setup, directory: RunDirectory, result: Result, show: Callable[[Progress], None]
) -> None:
    """Train a copy from the last good checkpoint, and without jit only for its last steps."""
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


def _has_run(directory: RunDirectory, setup: Setup) -> bool:
    """Return whether this run has been started in `directory`. Refuse if another one has."""
    stored = directory.read_config()
    if stored is None:
        return False
    old, new = stored.pop("sources", {}), _record(setup).get("sources", {})
    if edited := sorted({name for name, _ in old.items() ^ new.items()}):
        raise InputError(
            f"{directory.path} holds a run made with other code or weights for "
            f"{', '.join(edited)}. Put them and their settings back to resume it, choose "
            "another --out, or start it afresh with --overwrite."
        )
    with plugins.only_loaded():
        changed = differences(dump(apply(Config(), stored)), dump(as_begun(setup.config, stored)))
    if changed:
        raise InputError(
            f"{directory.path} holds a run with other settings: {'; '.join(changed)}. Repeat its "
            "settings to resume it, choose another --out, or start it afresh with --overwrite."
        )
    return True


def _holds(directory: RunDirectory, setup: Setup) -> bool:
    """Return whether `directory` holds this run, on these very demonstrations."""
    try:
        if not _has_run(directory, setup):
            return False
        if result := directory.read_result():
            return result.demos_sha256 == setup.demos_sha256
        saved = directory.read_checkpoint()
        return saved is not None and saved.header["demos_sha256"] == setup.demos_sha256
    except InputError:
        return False


def _record(setup: Setup) -> dict[str, Any]:
    """Return all that a run stores of how it was made."""
    hashes = sources(setup.config) | (setup.inheritance.hashes if setup.inheritance else {})
    return dump(setup.config) | ({"sources": hashes} if hashes else {})


def _default_directory(setup: Setup, *, changed: bool) -> Path:
    """Name a run so that the same command finds it again and a changed one does not."""
    config, record = setup.config, repr(_record(setup))
    name = f"{safe_name(config.env)}-{config.method}-seed{config.seed}"
    if config.demos.source == ARRAYS:
        record += str(setup.demos_sha256)
    if changed or sources(config):
        plain, name = name, name + "-" + hashlib.sha256(record.encode()).hexdigest()[:6]
        # An earlier release had fewer settings, and so gave the same run another hash.
        if not (is_factory(config.env) or (Path("runs") / name).exists()):
            for path in sorted(Path("runs").glob(f"{glob.escape(plain)}-??????")):
                if _holds(RunDirectory(path), setup):
                    return path
    if not is_factory(config.env):
        return Path("runs") / name
    # Nothing shows whether a function still makes the same environment.
    numbered = (Path("runs") / f"{name}-{number}" for number in itertools.count(1))
    return next(path for path in numbered if not path.exists())
