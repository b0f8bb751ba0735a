"""Whether a directory holds a run, and which directory a run gets when none is named."""

import contextlib
import glob
import hashlib
import itertools
import re
from pathlib import Path

from ail.config.earlier import EXTENDED, stored_config
from ail.config.run import Config
from ail.envs.names import is_factory
from ail.errors import InputError
from ail.files import safe_name
from ail.runs.directory import RunDirectory
from ail.runs.sweep import SweepDirectory
from ail.training.extension import check_extendable, is_shorter
from ail.training.identity import Identity, Settings, demos_learnt_from

_RUNS = Path("runs")


def stored_run(
    directory: RunDirectory, identity: Identity, *, or_shorter: bool = False
) -> Settings | None:
    """Return this run's settings if it has been started in `directory`. Refuse if another has.

    `or_shorter` also accepts a run that can be extended to this one.
    """
    stored = directory.read_config()
    if stored is None:
        return None
    if edited := identity.other_code(stored):
        raise InputError(
            f"{directory.path} holds a run made with other code or weights for "
            f"{', '.join(edited)}. Put them and their settings back to resume it, choose "
            "another --out, or start it afresh with --overwrite."
        )
    changed = identity.other_settings(stored)
    if changed and or_shorter and is_shorter(stored, identity):
        check_extendable(directory, stored)
    elif changed:
        raise InputError(
            f"{directory.path} holds a run with other settings: {'; '.join(changed)}. Repeat its "
            "settings to resume it, choose another --out, or start it afresh with --overwrite."
        )
    check_demos(demos_learnt_from(directory, identity.demos), identity, directory)
    return stored


def check_keeps_its_trial(directory: RunDirectory, identity: Identity) -> None:
    """Refuse to make a sweep's run another, which would still be pooled with its trial's."""
    sweep, stored = SweepDirectory.planning(directory), directory.read_config()
    if (
        sweep
        and stored
        and (changed := identity.other_code(stored) or identity.other_settings(stored))
    ):
        raise InputError(
            f"{directory.path} is a run of the sweep in {sweep.path}, and this one differs: "
            f"{'; '.join(changed)}. Give it that run's config.yaml as --preset, choose another "
            "--out, or change the sweep's file and launch that again."
        )


def check_demos(stored: str | None, identity: Identity, directory: RunDirectory) -> None:
    """Refuse to carry on, or to pass off as current, a run on other demonstrations."""
    if stored != identity.demos:
        raise InputError(
            f"the demonstrations at {identity.config.demos.source} have changed since the run in "
            f"{directory.path} began. Put the old ones back, or choose another --out."
        )


def finished_without(directory: RunDirectory, stored: Settings, config: Config) -> list[str]:
    """Return the records that `config` asks for, and that the run has finished without making."""
    old, result = stored_config(stored), directory.read_result()
    missed = {
        "checkpoint.keep": config.checkpoint.keep > old.checkpoint.keep,
        "log.tensorboard": config.log.tensorboard > old.log.tensorboard,
        "log.wandb": config.log.wandb > old.log.wandb,
    }
    return [key for key in missed if missed[key] and result and result.status == "finished"]


def default_directory(identity: Identity, *, changed: bool, or_shorter: bool) -> Path:
    """Name a run so that the same command finds it again and a changed one does not.

    `or_shorter` also finds a run to extend, and one that extending has made unlike this one.
    """
    config, digest = identity.config, identity.digest()
    plain = f"{safe_name(config.env)}-{_in_a_name(config.method)}-seed{config.seed}"
    hashed = changed or bool(identity.hashes)
    if is_factory(config.env):  # nothing shows whether a function still makes the same environment
        name = f"{plain}-{digest[:6]}" if hashed else plain
        numbered = (_RUNS / f"{name}-{number}" for number in itertools.count(1))
        return next(path for path in numbered if not path.exists())
    # A name says nothing for sure: the run may have been extended, or named by another release.
    held = {}
    for path in (_RUNS / plain, *sorted(_RUNS.glob(f"{glob.escape(plain)}-??????"))):
        with contextlib.suppress(InputError):
            directory = RunDirectory(path)
            stored = stored_run(directory, identity, or_shorter=or_shorter)
            if not stored or finished_without(directory, stored, config):
                continue
            # Until its first checkpoint, only the path says which demonstrations a run has.
            elsewhere = stored["demos"]["source"] != config.demos.source
            if elsewhere and demos_learnt_from(directory, None) is None:
                continue
            if or_shorter or EXTENDED not in stored.get("sources", {}):
                held[path] = stored["steps"]
    if held:
        return max(held, key=held.__getitem__)
    if not hashed:
        return _RUNS / plain
    while _holds_another(RunDirectory(path := _RUNS / f"{plain}-{digest[:6]}"), identity):
        digest = hashlib.sha256(digest.encode()).hexdigest()
    return path


def _holds_another(directory: RunDirectory, identity: Identity) -> bool:
    """A damaged run does not count, so that its damage is reported and not passed over."""
    with contextlib.suppress(InputError):
        if stored := directory.read_config():
            missed = finished_without(directory, stored, identity.config)
            return bool(missed or identity.other_settings(stored))
    return False


def _in_a_name(method: str) -> str:
    """Return a method's name without the characters that would make a path of it."""
    return re.sub(r"[/\\\0]", "_", method)[:100]
