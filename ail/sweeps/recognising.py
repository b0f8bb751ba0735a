"""Find out which of a changed sweep's runs have been made before, by what those have recorded."""

import collections
import contextlib
from collections.abc import Mapping
from typing import NamedTuple

from ail.config.run import Config
from ail.demos.sources import canonical, may_download
from ail.errors import InputError, without_notices
from ail.identity.run import Identity, Settings, demos_learnt_from, outline, stored_config
from ail.runs.directory import RunDirectory
from ail.runs.sweep import PlannedRun
from ail.sweeps.job import demos_name
from ail.training.setup import Preparer


class Earlier(NamedTuple):
    """A run that has been started."""

    directory: RunDirectory
    settings: Settings
    demos: str | None
    place: PlannedRun | None
    """In the stored plan, unless it has been set aside."""


class EarlierRuns:
    """Each can stand for one new run. `demos` are the new plan's hashes.

    With `any_code`, one that is in the stored plan can do so although its code has changed.
    """

    def __init__(self, preparer: Preparer, demos: Mapping[str, str], *, any_code: bool) -> None:
        self._preparer, self._demos, self._any_code = preparer, demos, any_code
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
        unread = demos_name(source, config.env) not in self._demos
        if unread and may_download(source, config.env):
            return None
        with without_notices():  # checking the trials has given them once already
            return self._preparer.identify(config)

    def take(self, identity: Identity, relabelling: bool) -> Earlier | None:
        """Remove and return the same run. Unless `relabelling`, it is of the same method."""
        alike = self._runs[outline(identity.config)]
        for earlier in alike:
            if (
                (relabelling or earlier.settings.get("method") == identity.config.method)
                and earlier.demos == identity.demos
                and not identity.other_settings(earlier.settings)
                and (
                    (self._any_code and earlier.place)
                    or not identity.other_code(earlier.directory, earlier.settings)
                )
            ):
                alike.remove(earlier)
                return earlier
        return None
