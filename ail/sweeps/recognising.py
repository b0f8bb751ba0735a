"""Find out which of a changed sweep's runs have been made before, by what those have recorded."""

import collections
import contextlib
from collections.abc import Mapping
from typing import NamedTuple

from ail.config.earlier import stored_config
from ail.config.run import Config
from ail.demos.sources import canonical, may_download
from ail.errors import InputError, without_notices
from ail.runs.directory import RunDirectory
from ail.runs.sweep import PlannedRun
from ail.saved.warm_start import load_inheritance
from ail.sweeps.job import demos_name
from ail.training.identity import Identity, Settings, demos_learnt_from, identify, outline
from ail.training.setup import Preparer


class Earlier(NamedTuple):
    """A run that has been started."""

    directory: RunDirectory
    settings: Settings
    demos: str | None
    place: PlannedRun | None
    """In the stored plan, unless it has been set aside."""


class Stock:
    """Earlier runs, each of which can stand for one new run. `demos` are the new plan's hashes."""

    def __init__(self, preparer: Preparer, demos: Mapping[str, str]) -> None:
        self._preparer, self._demos = preparer, demos
        self._runs: dict[str, list[Earlier]] = collections.defaultdict(list)
        self.starts: set[tuple[str, int]] = set()
        """The task and the seed of each, which rule most new runs out at no cost."""

    def add(self, run: RunDirectory, place: PlannedRun | None, demos: Mapping[str, str]) -> None:
        """Take in a run. If it has yet to learn anything, `demos` are those it was planned with."""
        # One that is damaged, or that names a component which is gone, stands for none.
        with contextlib.suppress(InputError):
            if settings := run.read_config():
                config = stored_config(settings)
                planned = demos.get(demos_name(config.demos.source or "", config.env))
                earlier = Earlier(run, settings, demos_learnt_from(run, planned), place)
                self._runs[outline(config)].append(earlier)
                self.starts.add((config.env, config.seed))

    def identify(self, config: Config) -> Identity | None:
        """Return what a new run would be, unless only a download would tell."""
        source = canonical(config.demos.source) if config.demos.source else ""
        if may_download(source) and demos_name(source, config.env) not in self._demos:
            return None
        with without_notices():  # checking the trials has given them once already
            config = self._preparer.ruled(config)
            inheritance = load_inheritance(config)
            resolved, _, demos = self._preparer.resolve(config, inheritance)
        return identify(resolved, inheritance, demos)

    def take(self, identity: Identity, relabelling: bool) -> Earlier | None:
        """Remove and return the same run. Unless `relabelling`, it is of the same method."""
        alike = self._runs[outline(identity.config)]
        for earlier in alike:
            if (
                (relabelling or earlier.settings.get("method") == identity.config.method)
                and earlier.demos == identity.demos
                and not identity.other_code(earlier.settings)
                and not identity.other_settings(earlier.settings)
            ):
                alike.remove(earlier)
                return earlier
        return None
