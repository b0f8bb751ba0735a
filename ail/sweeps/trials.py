"""From a sweep file to its trials, and from a trial to a run's settings."""

import functools
import itertools
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ail.config.checks import check
from ail.config.presets import with_swaps_named
from ail.config.run import Config
from ail.errors import InputError, without_notices
from ail.runs.sweep import PlannedRun, Trial
from ail.saved.warm_start import is_inherited
from ail.settings.spelling import KEYWORDS
from ail.settings.tree import active, apply, requires, walk
from ail.settings.values import word
from ail.sweeps import space as spaces
from ail.sweeps.covering import covering
from ail.sweeps.file import Sweep
from ail.sweeps.space import Choice, Point, Range, Space

log = logging.getLogger(__name__)

_DECIDING = sorted(
    {key for key, field, _ in walk(Config()) if field.metadata.keys() & {"one_of", "any_of"}}
    | {path for _, field, _ in walk(Config()) for path in requires(field)}
)
"""The keys that decide which others have an effect."""

Check = Callable[[Config], object]
"""Raises `InputError` for settings that cannot run."""

Rules = Callable[[Config], Config]
"""Works out the keys in `by_rule`."""


class Trials:
    """The trials of one method of a sweep. Making it checks every value that they can take.

    A key is left out of a trial in which it has no effect, such as PPO's where SAC is drawn.
    """

    def __init__(self, sweep: Sweep, method: str, rules: Rules) -> None:
        self._sweep, self._method, self._rules = sweep, method, rules
        self._presets, self._fixed, self._is_preset = sweep.methods[method]
        self._traced = functools.cache(self._find_traced)
        self.used: set[str] = set()
        self.idle: Point = {}
        """Each key that was tried where it has no effect, with a value that it was given."""
        space = spaces.pinned(sweep.space, self._fixed)
        self._components: list[Point] = [{}] + [
            {choice.key: value}
            for choice in spaces.every(space)
            if choice.key in _DECIDING and sweep.options.design != "one_at_a_time"
            for value in choice.listed
        ]
        with without_notices():
            for key, value in (sweep.settings | self._fixed).items():
                self._try(key, value, {})
            self.space = self._typed(space, {})

    def __iter__(self) -> Iterator[Trial]:
        options = self._sweep.options
        if options.design == "random":
            points = (spaces.draw(self.space, options.seed, n) for n in itertools.count())
            yield from map(self._trial, points)
            return
        seen = set()
        for trial in map(self._trial, getattr(spaces, options.design)(self.space)):
            identity: Any = tuple(trial.drawn.items())
            if options.design == "one_at_a_time":  # where a value may be the preset's own
                identity = tuple(self._rules(self.config(trial, task)) for task in self._presets)
            if identity not in seen:
                seen.add(identity)
                yield trial

    def config(self, trial: Trial, task: str, seed: int = 0) -> Config:
        """Return the settings of a run."""
        changes = self._changes(trial.drawn)
        effective = self._effective(changes)
        preset = self._presets[task]
        config = apply(
            preset, {k: v for k, v in changes.items() if k in effective} | {"seed": seed}
        )
        return with_swaps_named(config, preset) if self._is_preset else config

    def check(self, trial: Trial, task: str) -> Config:
        """Return a trial's settings on a task, or refuse them."""
        check(config := self.config(trial, task))
        if idle := [key for key in trial.drawn if is_inherited(key, config)]:
            raise InputError(
                f"{idle[0]} comes from the run that start_from or reward.frozen names, so "
                "drawing it would change nothing. Take it out of `space`."
            )
        return config

    def program(self, trial: Trial) -> tuple[Any, ...]:
        """Return what two of its trials must share to train as one population."""
        traced = self._effective(self._changes(trial.drawn))
        # A traced setting that is none takes a branch of its own, and a list has a length.
        return tuple(
            (k, (v is None, np.shape(v)) if traced[k] else v) for k, v in trial.drawn.items()
        )

    def _changes(self, point: Point) -> dict[str, Any]:
        return {**self._sweep.settings, **point, **self._fixed}

    def _trial(self, point: Point) -> Trial:
        effective = self._effective(self._changes(point))
        return Trial(self._method, {key: value for key, value in point.items() if key in effective})

    def _effective(self, changes: Mapping[str, Any]) -> dict[str, bool]:
        """Return the keys that have an effect under `changes`, and whether each is traced."""
        traced = self._traced(tuple([(key, changes[key]) for key in _DECIDING if key in changes]))
        if KEYWORDS not in "".join(changes):  # as in most trials
            return traced
        return traced | {key: False for key in changes if key.startswith(KEYWORDS)}

    def _find_traced(self, deciding: tuple[tuple[str, Any], ...]) -> dict[str, bool]:
        with without_notices():
            configs = [apply(preset, dict(deciding)) for preset in self._presets.values()]
        return {
            key: field.metadata.get("static") is False or key == "demos.seed"
            for config in configs
            for key, (field, _) in active(config).items()
        }

    def _typed(self, space: Space, parents: Point) -> Space:
        """Check each value in `space`, and mark the ranges of whole numbers."""

        def typed(choice: Choice) -> Choice:
            key, values, under = choice
            if isinstance(values, Range):
                low, _ = (self._try(key, end, parents) for end in (values.low, values.high))
                return choice._replace(values=values._replace(whole=isinstance(low, int)))
            for value in values:
                self._try(key, value, parents)
            under = {v: self._typed(below, parents | {key: v}) for v, below in under.items()}
            return choice._replace(under=under)

        return tuple(map(typed, space))

    def _try(self, key: str, value: Any, parents: Point) -> Any:
        """Return a value as its setting holds it, under the first components that have that key."""
        if key.startswith(KEYWORDS):  # only the environment can judge it
            self.used.add(key)
            return None
        for components in self._components:
            changes = self._changes(components | parents | {key: value})
            if key in self._effective(changes):
                changes = {name: changes[name] for name in (*_DECIDING, key) if name in changes}
                for preset in self._presets.values():
                    if found := active(apply(preset, changes)).get(key):
                        self.used.add(key)
                        return found[1]
        self.idle[key] = value
        return None


class Design:
    """Every trial of a sweep, the methods taking turns, and every run of those."""

    def __init__(self, sweep: Sweep, rules: Rules) -> None:
        self.sweep, options = sweep, sweep.options
        if options.design == "random" and options.trials is None:
            raise InputError("a random design has no end of its own. Give it `trials` or --trials.")
        if options.design != "random" and options.seed:
            raise InputError(
                "`seed` is only for a random design's draws. List the runs' in `seeds`."
            )
        self.methods = {name: Trials(sweep, name, rules) for name in sweep.methods}
        self._check_idle_keys()

    def __iter__(self) -> Iterator[Trial]:
        turns = itertools.chain.from_iterable(itertools.zip_longest(*self.methods.values()))
        return filter(None, turns)

    def trials(self, count: int | None) -> list[Trial]:
        """Return the first `count` trials, or all."""
        return list(itertools.islice(self, count))

    def check(self, trials: Sequence[Trial], also: Check) -> list[Config]:
        """Refuse the first trial that cannot run, and return settings that stand for them all."""
        configs = []
        for number, task in covering(trials, self.sweep.tasks):
            trial = trials[number]
            try:
                configs.append(self.methods[trial.method].check(trial, task))
                also(configs[-1])
            except InputError as error:
                drawn = "".join(f", {key}={word(value)}" for key, value in trial.drawn.items())
                raise InputError(f"trial {number} ({trial.method}{drawn}): {error}") from None
        return configs

    def runs(self, number: int) -> list[PlannedRun]:
        """Return the runs of the trial at a place in `trials`.

        With no seeds listed, each random draw has a seed of its own.
        """
        draw = number // len(self.methods) if self.sweep.options.design == "random" else 0
        seeds = self.sweep.seeds or [draw]
        return [PlannedRun(number, task, seed) for task in self.sweep.tasks for seed in seeds]

    def config(self, trial: Trial, run: PlannedRun) -> Config:
        """Return the settings of a run."""
        return self.methods[trial.method].config(trial, run.task, run.seed)

    def _check_idle_keys(self) -> None:
        """Refuse a misspelt key, and give notice of a known one that no trial uses."""
        used = {key for trials in self.methods.values() for key in trials.used}
        for name, trials in self.methods.items():
            for key in sorted(trials.idle.keys() - used):
                with without_notices():
                    preset = self.sweep.methods[name].presets[self.sweep.tasks[0]]
                    apply(preset, {key: trials.idle[key]})
                log.warning("%s has no effect in any trial.", key)
