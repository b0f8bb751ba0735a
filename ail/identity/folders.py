"""Whether a directory holds a run, and which directory a run gets when none is named."""

import contextlib
import glob
import hashlib
import itertools
import re
from pathlib import Path

from ail.config.run import Config
from ail.envs.names import is_factory
from ail.errors import InputError
from ail.files import safe_name
from ail.identity import code
from ail.identity.extension import check_extendable, is_shorter
from ail.identity.run import (
    EXTENDED,
    KEEP_ADVICE,
    Identity,
    Settings,
    demos_learnt_from,
    stored_config,
)
from ail.runs.directory import RunDirectory
from ail.runs.sweep import SweepDirectory

_RUNS = Path("runs")


class AnotherRun(InputError):
    """A directory holds a sound run, but not the one that is wanted."""


def stored_run(
    run: RunDirectory, identity: Identity, *, or_shorter: bool = False, any_code: bool = False
) -> Settings | None:
    """Return this run's settings if it has been started in `run`. Refuse if another has.

    `or_shorter` also accepts a run that can be extended to this one, and `any_code` one whose code
    has been edited since.
    """
    if (stored := run.read_config()) is None:
        return None
    changed, others = identity.other_settings(stored), "choose another --out, or start it afresh"
    if changed and or_shorter and is_shorter(stored, identity):
        check_extendable(run, stored)
    elif changed:
        raise AnotherRun(
            f"{run.path} holds a run with other settings: {'; '.join(changed)}. Finish it as it "
            f"was begun with `ail resume`, {others} with --overwrite."
        )
    if not any_code and (edited := identity.other_code(run, stored)):
        raise AnotherRun(
            f"{run.path} holds a run made with other code: {code.describe(edited)} changed. "
            f"{KEEP_ADVICE}. Or else undo it, {others} with `ail run --overwrite`."
        )
    if demos_learnt_from(run, identity.demos) != identity.demos:
        raise AnotherRun(
            f"the demonstrations at {identity.config.demos.source} have changed since the run in "
            f"{run.path} began. Put the old ones back, or choose another --out."
        )
    return stored


def check_keeps_its_trial(run: RunDirectory, identity: Identity, *, any_code: bool) -> None:
    """Refuse to make a sweep's run another, which would still be pooled with its trial's."""
    if not ((sweep := SweepDirectory.planning(run)) and (stored := run.read_config())):
        return
    changed = "; ".join(identity.other_settings(stored))
    if not (changed or any_code) and (edited := identity.other_code(run, stored)):
        changed = f"{code.describe(edited)} changed. {KEEP_ADVICE}"
    if changed:
        raise InputError(
            f"{run.path} is a run of the sweep in {sweep.path}, and this one differs: {changed}. "
            "Give it that run's config.yaml as --preset, choose another --out, or change the "
            "sweep's file and launch that again."
        )


def finished_without(run: RunDirectory, stored: Settings, config: Config) -> list[str]:
    """Return the records that `config` asks for, and that the run has finished without making."""
    old, result = stored_config(stored), run.read_result()
    missed = {
        "checkpoint.keep": config.checkpoint.keep > old.checkpoint.keep,
        "log.tensorboard": config.log.tensorboard > old.log.tensorboard,
        "log.wandb": config.log.wandb > old.log.wandb,
    }
    return [key for key in missed if missed[key] and result and result.status == "finished"]


def default_directory(
    identity: Identity, *, changed: bool, or_shorter: bool, any_code: bool
) -> Path:
    """Name a run so that the same command finds it again and a changed one does not.

    `or_shorter` also finds a run to extend, and one that extending has made unlike this one.
    """
    config, digest = identity.config, identity.digest()
    method = re.sub(r"[/\\\0]", "_", config.method)[:100]
    plain = f"{safe_name(config.env)}-{method}-seed{config.seed}"
    hashed = changed or bool(identity.sources)
    name = f"{plain}-{digest[:6]}" if hashed else plain
    if is_factory(config.env):  # nothing shows whether a function still makes the same environment
        numbered = (_RUNS / f"{name}-{number}" for number in itertools.count(1))
        return next(path for path in numbered if not path.exists())
    # A name says nothing for sure: the run may have been extended, or named by another release.
    held = {}
    for path in (_RUNS / plain, *sorted(_RUNS.glob(f"{glob.escape(plain)}-??????"))):
        with contextlib.suppress(InputError):
            run = RunDirectory(path)
            stored = stored_run(run, identity, or_shorter=or_shorter, any_code=any_code)
            if not stored or finished_without(run, stored, config):
                continue
            # Until its first checkpoint, only the path says which demonstrations a run has.
            elsewhere = stored["demos"]["source"] != config.demos.source
            if elsewhere and demos_learnt_from(run, None) is None:
                continue
            if or_shorter or EXTENDED not in stored.get("sources", {}):
                unedited = not identity.other_code(run, stored)
                held[path] = unedited, stored["steps"], run.config_path.stat().st_mtime
    if held:
        return max(held, key=held.__getitem__)
    while _holds_another(RunDirectory(_RUNS / name), identity):
        digest = hashlib.sha256(digest.encode()).hexdigest()
        name = f"{plain}-{digest[:6]}"
    return _RUNS / name


def _holds_another(run: RunDirectory, identity: Identity) -> bool:
    """A damaged run does not count, so that its damage is reported and not passed over."""
    try:
        stored = stored_run(run, identity)
    except InputError as error:
        return isinstance(error, AnotherRun)
    return bool(stored and finished_without(run, stored, identity.config))
