"""The sweeps that `ail compare` makes: one for each entrant, and for each control not stored."""

import argparse
import dataclasses
import logging
from collections.abc import Sequence
from typing import Any

from ail.analysis.entrants import departing
from ail.analysis.leaderboard import reference_runs
from ail.benchmark.sprint import Track
from ail.cli import sweep
from ail.errors import InputError, without_notices
from ail.files import safe_name
from ail.runs.sweep import SweepDirectory
from ail.settings.files import REFERENCE, parse_assignments
from ail.sweeps import entry
from ail.sweeps.file import Sweep
from ail.sweeps.launch import Proposal

log = logging.getLogger(__name__)


@dataclasses.dataclass
class Entry:
    """A sweep to make, and how it departs from the track."""

    name: str
    proposal: Proposal
    directory: SweepDirectory
    departures: list[str]
    is_entrant: bool
    control: str | None = None
    """The name of another entry, or a stored row as `reference/NAME`."""


def plan(options: argparse.Namespace, track: Track, presets: Sequence[str]) -> list[Entry]:
    """Return the entrants, and then the controls that have to be run."""
    changes, entries = parse_assignments(options.set), list[Entry]()
    shared = entry.of_the_machine(changes)
    stored = set(reference_runs(options.track, entry.task_names(track, options.tasks))["method"])

    def sweep_of(preset: str, changes: dict[str, Any]) -> Sweep:
        return entry.entry(preset, track, options.tasks, options.seeds, changes)

    def planned(found: Sweep, changes: dict[str, Any], *, is_entrant: bool) -> Entry:
        (name,) = found.methods
        taken = [each.name for each in entries]
        if name in taken:
            if is_entrant:
                raise InputError(f"two of the presets are called {name}. Rename one.")
            found = found._replace(name=f"{found.name}-control")
        if not is_entrant and name.removeprefix(REFERENCE) in (*track.references, *taken):
            name += " (preset)"
        out = options.out
        if out and entries:
            out = f"{entries[0].directory.path}-{safe_name(name)}"
        proposal, directory = sweep.propose(options, found, changes, out)
        return Entry(name, proposal, directory, entry.departures(proposal, track), is_entrant)

    def control_named(preset: str) -> str:
        found = sweep_of(preset, shared)
        if (row := entry.reference_like(found, track)) in stored:
            return f"{REFERENCE}{row}"
        same = (each for each in entries if each.proposal.design.sweep.methods == found.methods)
        control = next(same, None) or planned(found, shared, is_entrant=False)
        if control.departures:
            raise departing(track, control.departures)
        if not any(each is control for each in entries):
            entries.append(control)
        return control.name

    for preset in presets:
        entries.append(planned(sweep_of(preset, changes), changes, is_entrant=True))
    for preset, entrant in zip(presets, list(entries), strict=True):
        if not entrant.departures and (parent := entry.control_of(preset, changes)):
            try:
                with without_notices():
                    entrant.control = control_named(parent)
            except InputError as error:
                log.warning("%s cannot be the control of %s: %s", parent, entrant.name, error)
    return entries
