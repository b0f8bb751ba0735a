"""Carry a run on to more steps than it was first given.

Near its end a run parts from a longer one: its replay, a ring that is sized for the run, begins
to overwrite rows, its last step may leave environments out, and it evaluates and logs once more.
So `checkpoint.keep` stores the last state before any of that, and the longer run starts there.
"""

import logging

from ail.config.run import Config
from ail.errors import InputError
from ail.identity.run import EXTENDED, Identity, Settings, evaluates_by_tenths, stored_config
from ail.runs.directory import RunDirectory
from ail.settings.tree import active, apply

log = logging.getLogger(__name__)


def is_shorter(stored: Settings, identity: Identity) -> bool:
    """Whether a stored run differs from this one only by ending sooner."""
    old, new = stored_config(stored), identity.config
    length = {"steps": old.steps, "planned_steps": old.planned_steps}
    spacing = {"eval.every": old.eval.every} if evaluates_by_tenths(new) else {}
    cut = identity._replace(config=apply(new, length | spacing))
    return old.steps < new.steps and not cut.other_settings(stored)


def check_extendable(directory: RunDirectory, stored: Settings) -> None:
    """Refuse a shorter run that has nothing to carry on from."""
    old, result = stored_config(stored), directory.read_result()
    if result and result.status == "diverged":
        raise InputError(
            f"the run in {directory.path} has diverged, so it cannot be extended. Choose another "
            "--out, or start it afresh with --overwrite."
        )
    finished = result and result.status == "finished"
    if not (directory.has_kept_checkpoint() if finished else old.checkpoint.keep):
        raise InputError(
            f"{directory.path} holds this run with fewer steps (steps was {old.steps}), and it "
            "cannot be extended, since it was not made with checkpoint.keep. Train the longer run "
            "from its start, in another --out or with --overwrite, and add "
            "--set checkpoint.keep=true if it may need extending in turn."
        )


def extend(directory: RunDirectory, stored: Settings, identity: Identity) -> None:
    """Turn the shorter run in a locked directory into the longer one, stopped at a checkpoint."""
    old, new = stored_config(stored), identity.continuing(stored)
    directory.reopen()
    updated, departures = old.updates_by(old.steps) > 0, []
    if updated and old.span != new.span and _decays(new):
        departures.append(
            f"its rates have decayed as in a run of {old.span:,} steps (planned_steps avoids that)"
        )
    sources = dict(stored.get("sources", {}))
    if _overwritten(directory, old, new) or (updated and not departures and _redraws(old, new)):
        log.warning("the longer run draws otherwise from replay, so it trains from its start.")
        directory.drop_checkpoint()
        departures, new = [], identity.config
        sources.pop(EXTENDED, None)
    elif (new.eval.every or 1) % (old.eval.every or 1):
        departures.append(f"it goes on evaluating every {old.eval.every:,} steps")
        new = apply(new, {"eval.every": old.eval.every})
    if departures:
        sources.setdefault(EXTENDED, str(old.steps))
    changes = {
        "steps": new.steps,
        "planned_steps": new.planned_steps,
        "protocol": None if EXTENDED in sources else identity.config.protocol,
        "eval": stored["eval"] | {"every": new.eval.every},
        "sources": sources,
    }
    directory.write_config({k: v for k, v in (stored | changes).items() if k != "sources" or v})
    log.warning(
        "extending %s from %s to %s steps.%s",
        *(directory.path, f"{old.steps:,}", f"{new.steps:,}"),
        f" It will differ from an unbroken run: {', and '.join(departures)}." if departures else "",
    )


def _decays(config: Config) -> bool:
    decays = (key for key, (_, value) in active(config).items() if key.endswith(".decay") and value)
    return any(key != "pretrain.decay" for key in decays)


def _redraws(old: Config, new: Config) -> bool:
    """Whether a capacity limits only the larger replay. Rows are then counted from the newest."""
    capacities = filter(None, (new.replay.capacity, new.reward.replay_capacity))
    fewer, more = sorted([old.replay_rows(), new.replay_rows()])
    return any(fewer <= -(-capacity // new.envs) < more for capacity in capacities)


def _overwritten(directory: RunDirectory, old: Config, new: Config) -> bool:
    """Whether the checkpoint cannot fill the new ring, as where `keep` was only set late."""
    if old.replay_rows() == new.replay_rows() or not (saved := directory.read_checkpoint()):
        return False
    return saved.arrays["state/replay/cursor"].max() >= min(old.replay_rows(), new.replay_rows())
