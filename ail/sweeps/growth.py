"""Work out which runs a launch keeps, brings back, adds and sets aside. Nothing here writes.

Building a run's settings is slow. So a run is kept unseen where its method, its task and its
draws are as they were and no file that it has loaded has changed. Only the others are compared with
what earlier runs have recorded.
"""

import collections
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ail.identity.run import Identity, is_current
from ail.runs.sweep import VACANT, Plan, PlannedRun, SweepDirectory, Trial
from ail.sweeps.plan import unchanged
from ail.sweeps.recognising import Earlier, EarlierRuns
from ail.sweeps.trials import Design

_FURTHEST = 10  # times the stored trials, in looking for them along a grid that has been widened
_NAMED = 5

Key = tuple[str, str, int]


class Growth(NamedTuple):
    """How the stored plan becomes the new one."""

    stored: Plan
    plan: Plan
    """The new one, with its trials under their lasting numbers, and still without populations."""
    further: set[int]
    """The trials beyond those asked for. They stay in the plan, and are not worked on."""
    untouched: set[PlannedRun]
    recognised: dict[PlannedRun, tuple[Earlier, Identity]]
    added: list[PlannedRun]
    superseded: list[PlannedRun]
    """The stored plan's runs that have been started, and that the new one has no use for."""

    def describe(self) -> str:
        """Say what it comes to."""
        back = [run for run, (earlier, _) in self.recognised.items() if earlier.place is None]
        kept = len(self.untouched) + len(self.recognised) - len(back)
        parts = [
            f"Keeps {kept:,} run{'s' * (kept != 1)}",
            *[f"brings back {_count(back, self.plan)}"] * bool(back),
            f"adds {_count(self.added, self.plan)}",
        ]
        aside = _count(self.superseded, self.stored)
        return f"{', '.join(parts)} and sets aside {aside}."


def _count(runs: Sequence[PlannedRun], plan: Plan) -> str:
    methods = list(dict.fromkeys(plan.trials[run.trial].method for run in runs))
    names = ", ".join(methods[:_NAMED]) + ", …" * (len(methods) > _NAMED)
    return f"{len(runs):,} ({names})" if runs else "none"


def further_trials(design: Design, asked: Sequence[Trial], stored: Plan) -> dict[int, Trial]:
    """Return the stored trials that the design gives only after those `asked` for, by place."""
    options = design.sweep.options
    if options.trials is None or len(asked) < options.trials or _opens_with(asked, stored.trials):
        return {}
    left, found = {key for key in _keys(stored.trials) if key[0] in design.methods}, {}
    reach = len(stored.trials) * (len(design.methods) if options.design == "random" else _FURTHEST)
    trials, again = itertools.tee(itertools.islice(design, reach))
    for place, (trial, key) in enumerate(zip(trials, _keys(again), strict=True)):
        if key in left and place >= len(asked):
            found[place] = trial
        left.discard(key)
        if not left:
            break
    return found


def plan_growth(
    design: Design,
    new: Plan,
    further: Mapping[int, Trial],
    stored: Plan,
    directory: SweepDirectory,
    started_runs: EarlierRuns,
) -> Growth:
    """Compare a plan, and the `further` trials that may stay in it, with what a directory holds.

    Until the trials are numbered, a wanted run has its trial's place in the design as its number.
    """
    trials = dict(enumerate(new.trials)) | dict(further)
    numbers = _same_draws(trials, stored)
    leaving = set(stored.runs())
    sure = set() if directory.was_moving() else unchanged(stored, new)
    untouched, unsure, names = set(), [], directory.started()
    for run in (run for place in trials for run in design.runs(place)):
        old = numbers.get(run.trial), run.task, run.seed
        same = run if run == old else PlannedRun._make(old)
        if (
            old in leaving
            and (trials[run.trial].method, run.task) in sure
            and (same.name not in names or is_current(directory.run(same)))
        ):
            untouched.add(same)
        else:
            unsure.append(run)
    leaving -= untouched

    started = sorted(run for run in leaving if run.name in names)
    if unsure:
        for run in started:
            started_runs.add(directory.run(run), run, stored.demos)
        for folder in directory.superseded():
            started_runs.add(folder, None, {})
    found = _recognise(unsure, trials, design, started_runs)
    added = [run for run in unsure if run not in found and run.trial not in further]

    staying = {run.trial for run in untouched}
    present = {run.trial for run in (*found, *added)}
    places = [place for place in trials if place in present or numbers.get(place) in staying]
    numbers = _numbered(places, numbers, found)
    listed = [VACANT] * (max(numbers.values()) + 1)
    for place, number in numbers.items():
        listed[number] = trials[place]
    used = {earlier.place for earlier, _ in found.values()}
    return Growth(
        stored=stored,
        plan=new._replace(trials=listed),
        further={numbers[place] for place in further if place in numbers},
        untouched=untouched,
        recognised={run._replace(trial=numbers[run.trial]): pair for run, pair in found.items()},
        added=[run._replace(trial=numbers[run.trial]) for run in added],
        superseded=[run for run in started if run not in used],
    )


def _keys(trials: Iterable[Trial]) -> Iterator[Key]:
    """Yield what tells each trial from the others, since a random design may draw one twice."""
    seen = collections.Counter[tuple[str, str]]()
    for method, drawn in trials:
        text = json.dumps(drawn, sort_keys=True)
        seen[method, text] += 1
        yield method, text, seen[method, text]


def _opens_with(trials: Sequence[Trial], first: Sequence[Trial]) -> bool:
    """A short cut for the usual case, which takes no keys."""
    return trials[: len(first)] == first


def _same_draws(trials: Mapping[int, Trial], stored: Plan) -> dict[int, int]:
    """Return the number of the stored trial that has the method and the draws of each new one."""
    if _opens_with(list(trials.values()), stored.trials):
        return dict(zip(trials, range(len(stored.trials)), strict=False))
    old = {key: number for number, key in enumerate(_keys(stored.trials))}
    pairs = zip(trials, _keys(trials.values()), strict=True)
    return {place: old[key] for place, key in pairs if key in old}


def _recognise(
    runs: Sequence[PlannedRun],
    trials: Mapping[int, Trial],
    design: Design,
    started_runs: EarlierRuns,
) -> dict[PlannedRun, tuple[Earlier, Identity]]:
    """Pair runs with earlier ones. A method has first claim on those that bear its name."""
    identities = {
        run: started_runs.identify(design.config(trials[run.trial], run))
        for run in runs
        if (run.task, run.seed) in started_runs.starts
    }
    found = {}
    for relabelling, (run, identity) in itertools.product((False, True), identities.items()):
        if identity and run not in found and (earlier := started_runs.take(identity, relabelling)):
            found[run] = earlier, identity
    return found


def _numbered(
    places: Sequence[int],
    same_draws: Mapping[int, int],
    found: Mapping[PlannedRun, tuple[Earlier, Identity]],
) -> dict[int, int]:
    """Give each trial its old number, else that of a run that it keeps, else the lowest free."""
    numbers = {place: same_draws[place] for place in places if place in same_draws}
    taken = set(numbers.values())
    for run, (earlier, _) in found.items():
        if earlier.place and run.trial not in numbers and earlier.place.trial not in taken:
            numbers[run.trial] = earlier.place.trial
            taken.add(earlier.place.trial)
    free = (number for number in itertools.count() if number not in taken)
    return {place: numbers[place] if place in numbers else next(free) for place in places}
