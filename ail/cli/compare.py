"""`ail compare`."""

import argparse
import logging
import os
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ail.analysis import comparison, entrants, leaderboard
from ail.analysis.tables import Sources
from ail.benchmark.sprint import Track, find_track
from ail.cli import sweep
from ail.errors import InputError, without_notices
from ail.files import safe_name
from ail.runs.sweep import SweepDirectory
from ail.settings.files import REFERENCE, named, parse_assignments
from ail.sweeps import entry
from ail.sweeps.file import Sweep
from ail.sweeps.launch import Proposal

log = logging.getLogger(__name__)

Runs = tuple[pd.DataFrame, pd.DataFrame]
"""Results and their curves."""


class _Entry(NamedTuple):
    """A sweep to make, and how it departs from the track."""

    proposal: Proposal
    directory: SweepDirectory
    departures: list[str]


def command(options: argparse.Namespace) -> int:
    """Run some methods and their controls, and print their places. Exits 1 if a run has failed."""
    track = find_track(options.track)
    against = track.named(options.against)
    folders = [Path(given).expanduser() for given in options.methods if _is_folder(given)]
    tasks = entry.task_names(track, options.tasks)
    sent = {folder: _sent(folder, track, tasks) for folder in folders}
    entries, controls = _plan(options, track, [m for m in options.methods if not _is_folder(m)])

    for each in entries:
        if each.departures:
            print(f"It will not be ranked, since {entrants.departing(track, each.departures)}")
    ended = [sweep.carry_out(options, each.proposal, each.directory) for each in entries]
    if options.dry_run:
        for folder in folders:
            print(f"{folder} follows {track.benchmark}.")
        return 0
    name = safe_name("-and-".join(folder.resolve().name for folder in folders))
    home = entries[0].directory.path if entries else Path(options.out or f"runs/{name}-compared")
    comparison.remove_comparison(page := home / "comparison")  # its runs may have been set aside
    try:
        made = [_made(each, track) for each in entries]
        runs, curves = _told_apart(
            [*made, *sent.values()], [e.directory.path for e in entries] + folders
        )
        names = [str(table["method"].iloc[0]) for table in runs]
        pairs = {names[i]: c if isinstance(c, str) else names[c] for i, c in controls.items()}
        joined = pd.concat(runs, ignore_index=True), pd.concat(curves).drop_duplicates()
        board = leaderboard.rank(options.track, *joined, controls=pairs, against=against)
    except entrants.Unranked as why:
        print(f"Not ranked, since {why}")
        return int(any(status and status.failures for status in ended))
    written = comparison.write_comparison(board, page)
    print("", *comparison.verdicts(board), "", comparison.in_words(board), "", sep="\n")
    print(f"Curves and tables: {os.path.relpath(written)}")
    print(f"LaTeX: {os.path.relpath(page / 'tables' / 'scores.tex')}")
    return 0


def _is_folder(given: str) -> bool:
    return given.lower() not in named("preset") and Path(given).expanduser().is_dir()


def _sent(folder: Path, track: Track, tasks: list[str]) -> Runs:
    """Return the runs in a folder, or refuse them before anything is trained."""
    sources = Sources(folder)
    runs, curves = sources.results, sources.curves()
    try:
        with_tasks = entrants.checked(runs, curves, track)
    except entrants.Unranked as why:
        raise InputError(f"{folder} cannot be ranked on {track.name}, since {why}") from None
    if not (wanted := with_tasks["env"].isin(tasks)).any():
        raise InputError(f"{folder} has no run on {', '.join(tasks)}. Give other --tasks.")
    return runs[wanted], curves


def _plan(
    options: argparse.Namespace, track: Track, presets: list[str]
) -> tuple[list[_Entry], dict[int, int | str]]:
    """Return the sweeps, and each entrant's control: another of them, or a stored reference."""
    changes, entries, asked = parse_assignments(options.set), list[_Entry](), list[Any]()
    stored = leaderboard.reference_runs(options.track, entry.task_names(track, options.tasks))

    def sweep_of(preset: str, changes: dict[str, Any]) -> Sweep:
        return entry.entry(preset, track, options.tasks, options.seeds, changes)

    def add(found: Sweep, changes: dict[str, Any]) -> int:
        if found not in asked:
            out = options.out and (
                f"{Path(options.out)}-{len(entries) + 1}" if entries else options.out
            )
            proposal, directory = sweep.propose(options, found, changes, out)
            if directory.path in [each.directory.path for each in entries]:
                raise InputError(f"two presets are called {next(iter(found.methods))}. Rename one.")
            asked.append(found)
            entries.append(_Entry(proposal, directory, entry.departures(proposal, track)))
        return asked.index(found)

    numbers = [add(sweep_of(preset, changes), changes) for preset in presets]
    controls: dict[int, int | str] = {}
    for number, preset in zip(numbers, presets, strict=True):
        if entries[number].departures or not (control := entry.control_of(preset, changes)):
            continue
        shared = entry.of_the_machine(changes)
        try:
            with without_notices():
                found = sweep_of(control, shared)
                if (name := entry.reference_like(found, track)) in set(stored["method"]):
                    controls[number] = f"{REFERENCE}{name}"
                elif not entries[other := add(found, shared)].departures:
                    controls[number] = other
        except InputError as error:
            log.warning("%s has no control, since %s cannot run here: %s", preset, control, error)
    return entries, controls


def _made(made: _Entry, track: Track) -> Runs:
    if made.departures:
        raise entrants.departing(track, made.departures)
    directory, sources = made.directory, Sources(made.directory.path)
    return sources.results_of(map(directory.run, directory.plan().runs())), sources.curves()


def _told_apart(
    found: list[Runs], folders: list[Path]
) -> tuple[list[pd.DataFrame], list[pd.DataFrame]]:
    """Add its folder to the name of a method that an earlier folder has too."""
    tables, taken = [], set[str]()
    for (runs, _), folder in zip(found, folders, strict=True):
        method = runs["method"].mask(runs["method"].isin(taken), runs["method"] + f" ({folder})")
        tables.append(runs.assign(method=method))
        taken |= set(method)
    return tables, [curves for _, curves in found]
