"""`ail compare`."""

import argparse
import os
from pathlib import Path

import pandas as pd

from ail.analysis import comparison, entrants, leaderboard
from ail.analysis.tables import Sources
from ail.benchmark.sprint import Track, find_track
from ail.cli import sweep
from ail.cli.entries import Entry, plan
from ail.errors import InputError
from ail.files import safe_name
from ail.settings.files import named
from ail.sweeps.entry import task_names

Runs = tuple[pd.DataFrame, pd.DataFrame]
"""Results and their curves."""


def command(options: argparse.Namespace) -> int:
    """Run some methods and their controls, and print their places. Exits 1 if a run has failed."""
    track = find_track(options.track)
    against = track.named(options.against)
    folders = {Path(m).expanduser().resolve(): m for m in options.methods if _is_folder(m)}
    sent = {given: _sent(given, track, options) for given in folders.values()}
    entries = plan(options, track, [given for given in options.methods if not _is_folder(given)])
    who = {each.name: f"{each.name}: " * (len(entries) + len(sent) > 1) for each in entries}

    for each in entries:
        if each.departures:
            why = entrants.departing(track, each.departures)
            print(f"{who[each.name]}It will not be ranked, since {why}")
    ended = [sweep.carry_out(options, each.proposal, each.directory) for each in entries]
    if options.dry_run:
        for given in sent:
            print(f"{given} follows {track.benchmark}.")
        return 0
    name = safe_name("-and-".join(folder.name for folder in folders))
    home = entries[0].directory.path if entries else Path(options.out or f"runs/{name}-compared")
    comparison.remove_comparison(page := home / "comparison")  # its runs may have been set aside

    found: dict[str, Runs] = {}
    for each in entries:
        try:
            found[each.name] = _made(each, track)
        except entrants.Unranked as why:
            print(f"{who[each.name]}Not ranked, since {why}")
    controls = {e.name: e.control for e in entries if e.is_entrant and e.name in found}
    tables = [runs for name, runs in found.items() if name in (*controls, *controls.values())]
    for given, (runs, curves) in sent.items():
        taken = runs["method"].isin([name for table, _ in tables for name in table["method"]])
        method = runs["method"].mask(taken, runs["method"] + f" ({Path(given)})")
        tables.append((runs.assign(method=method), curves))
    if tables:
        runs, curves = (pd.concat(parts, ignore_index=True) for parts in zip(*tables, strict=True))
        curves = curves.drop_duplicates()  # a folder may be one of the sweeps
        _show(
            leaderboard.rank(options.track, runs, curves, controls=controls, against=against), page
        )
    return int(any(status and status.failures for status in ended))


def _is_folder(given: str) -> bool:
    return given.lower() not in named("preset") and Path(given).expanduser().is_dir()


def _sent(folder: str, track: Track, options: argparse.Namespace) -> Runs:
    """Return the runs in a folder, or refuse them before anything is trained."""
    sources = Sources(folder)
    runs, curves = sources.results, sources.curves()
    try:
        tasks = entrants.checked(runs, curves, track)["env"]
    except entrants.Unranked as why:
        raise InputError(f"{folder} cannot be ranked on {track.name}, since {why}") from None
    wanted = tasks.isin(task_names(track, options.tasks))
    if options.seeds:
        wanted &= runs["seed"].map("{:.0f}".format).isin(options.seeds)
    if not wanted.any():
        raise InputError(f"{folder} has no run of these --tasks and --seeds. Give others.")
    return runs[wanted], curves


def _made(made: Entry, track: Track) -> Runs:
    """Return the runs of a sweep, or raise `Unranked`."""
    if made.departures:
        raise entrants.departing(track, made.departures)
    directory, sources = made.directory, Sources(made.directory.path)
    runs = sources.results_of(map(directory.run, directory.plan().runs()))
    entrants.checked(runs, curves := sources.curves(), track)
    return runs.assign(method=made.name), curves


def _show(board: leaderboard.Leaderboard, folder: Path) -> None:
    page = comparison.write_comparison(board, folder)
    print("", *comparison.verdicts(board), "", comparison.in_words(board), "", sep="\n")
    print(f"Curves and tables: {os.path.relpath(page)}")
    print(f"LaTeX: {os.path.relpath(folder / 'tables' / 'scores.tex')}")
