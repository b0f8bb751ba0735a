"""What makes two runs the same: all that decides a result, and nothing that does not."""

import copy
import hashlib
import json
from typing import Any, NamedTuple

from ail.config.earlier import EXTENDED, GAINED, as_begun, section_of, stored_config
from ail.config.run import Config
from ail.demos.sources import NAMED
from ail.runs.directory import RunDirectory
from ail.saved.warm_start import Inheritance
from ail.settings import code, plugins
from ail.settings.tree import differences, dump, sources
from ail.training.setup import Setup

Settings = dict[str, Any]

_LABELS = ("method", "tuned_on")
BOOKKEEPING = ("log", "checkpoint")
_PATHS = ("demos.source", "start_from", "reward.frozen")
"""What they lead to counts, by its hash."""


class Identity(NamedTuple):
    """A run's resolved settings, the hashes of its code and weights, and its demonstrations'."""

    config: Config
    hashes: dict[str, str]
    demos: str | None

    @staticmethod
    def of(setup: Setup) -> "Identity":
        """Return that of a prepared run."""
        return identify(setup.config, setup.inheritance, setup.demos_sha256)

    def record(self) -> Settings:
        """Return all that a run stores of how it was made."""
        return dump(self.config) | ({"sources": self.hashes} if self.hashes else {})

    def digest(self) -> str:
        """Return a hash of it. A later release may give another, so it serves only as a name."""
        parts = outline(self.config), self.hashes, self.demos
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def other_code(self, stored: Settings) -> list[str]:
        """Return the names of the code and the weights that a stored run had otherwise."""
        old = {name: sha for name, sha in stored.get("sources", {}).items() if name != EXTENDED}
        if "kernels" not in stored:  # the first release hashed no environment
            old = plugins.environment_hashes(self.config.env) | old
        edited = {name for name, _ in old.items() ^ self.hashes.items()}
        return sorted(
            name
            for name in edited
            if not (name in self.hashes and old.get(name) == code.whole_files_digest(name))
        )

    def other_settings(self, stored: Settings) -> list[str]:
        """Describe each setting that decides a result and that a stored run had otherwise."""
        old, new = stored_config(stored), as_begun(self.config, stored)
        return differences(_deciding(old), _deciding(new))

    def relabelled(self, stored: Settings, *, ended: bool) -> Settings:
        """Return the same run's stored settings with today's labels, paths and kind of hash.

        No setting is added for being new, since `as_begun` goes by which ones are missing.
        """
        old, new, patched = dump(stored_config(stored)), dump(self.config), copy.deepcopy(stored)
        for key in (*_LABELS, *_PATHS, *(() if ended else BOOKKEEPING)):
            name = key.split(".")[-1]
            if (value := section_of(new, key).get(name)) != section_of(old, key).get(name):
                section_of(patched, key)[name] = value
        if self.hashes:
            patched["sources"] = stored.get("sources", {}) | self.hashes
        return patched


def identify(config: Config, inheritance: Inheritance | None, demos: str | None) -> Identity:
    """Return the identity of the run with these resolved settings."""
    return Identity(
        config, code_hashes(config) | (inheritance.hashes if inheritance else {}), demos
    )


def code_hashes(config: Config) -> dict[str, str]:
    """Return the hashes of the user's components, and of an environment that has been made."""
    return sources(config) | plugins.environment_hashes(config.env)


def outline(config: Config) -> str:
    """Return text that is equal for two runs' settings wherever the runs may be the same."""
    settings = _deciding(config)
    for key in GAINED:
        section_of(settings, key).pop(key.split(".")[-1], None)
    return json.dumps(settings)


def demos_learnt_from(directory: RunDirectory, otherwise: str | None) -> str | None:
    """Return the hash of a stored run's demonstrations, or `otherwise` if it has learnt nothing."""
    result = directory.read_result()
    if result and result.status != "failed":
        return result.demos_sha256
    saved = directory.read_checkpoint()
    return saved.header["demos_sha256"] if saved else otherwise


def _deciding(config: Config) -> Settings:
    ignored = (*_LABELS, *BOOKKEEPING, "protocol")
    settings = {key: value for key, value in dump(config).items() if key not in ignored}
    for key in _PATHS:
        section, name = section_of(settings, key), key.split(".")[-1]
        if section.get(name) and not (key == "demos.source" and section[name] in NAMED):
            section[name] = "a path"
    return settings
