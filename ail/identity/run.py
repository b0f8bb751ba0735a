"""A run's identity: all that decides its result, and how a stored run differs from it."""

import contextlib
import copy
import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ail.config.resolve import ResolvedConfig
from ail.config.run import Config
from ail.errors import InputError, StorageError
from ail.identity import code, released
from ail.runs.directory import Code, RunDirectory
from ail.settings import plugins, watch
from ail.settings.tree import apply, differences, dump, own_components
from ail.tasks import NAMED

Settings = dict[str, Any]

EXTENDED = "extended_from"
"""In `sources`, the steps of the run that this one extends, if an unbroken run would differ."""
KEEP_ADVICE = "If the change is harmless, add --keep-runs"
_LABELS = ("method", "tuned_on")
_BOOKKEEPING = ("log", "checkpoint")
_PATHS = ("demos.source", "start_from", "reward.frozen")
"""What they lead to counts, by its hash."""
_WEIGHTS = ("start_from", "reward.frozen", "save_weights")


class Loaded(NamedTuple):
    """The code and the files that a run starts with."""

    modules: dict[str, list[str]]
    """Those behind each of the user's components, and behind the user's environment."""
    hashes: dict[str, str]
    """Of each file."""
    digests: dict[str, str]
    """One hash for each entry of `modules`."""


def code_of(config: Config, env: Any) -> Loaded:
    """Return what a run has loaded by the time that it has its components and an environment."""
    modules = {plugins.name_of(cls): [cls.__module__] for cls in own_components(config)}
    own = [dump(config.learner), dump(config.reward)] if modules else []
    if behind := sorted(set(_modules_of(config.env, env))):
        modules[config.env] = behind
    named = _files_named([config.env_kwargs.values(), *own])
    hashes, digests = code.hashes_of(named), {}
    for name, roots in modules.items():
        code.check_as_loaded(files := code.files_of(roots))
        hashes |= code.hashes_of(files)
        digests[name] = _digest([hashes[key] for key in sorted(files | named)])
    return Loaded(modules, hashes, digests)


class Identity(NamedTuple):
    """What decides a run's result."""

    config: ResolvedConfig
    demos: str | None
    """The hash of its demonstrations."""
    weights: Mapping[str, str]
    """Those of the weights that it takes from other runs, by the setting that names each."""
    loaded: Loaded

    @property
    def sources(self) -> dict[str, str]:
        """What `config.yaml` says of its code and weights, so that reports tell versions apart."""
        return {**self.loaded.digests, **self.weights}

    def digest(self) -> str:
        """Return a hash of it. A later release may give another, so it serves only as a name."""
        return _digest([outline(self.config), self.sources, self.demos])

    def other_settings(self, stored: Settings) -> list[str]:
        """Describe each setting that decides a result and that a stored run had otherwise."""
        old, new = stored.get("sources", {}), self.continuing(stored)
        weights = [key for key in _WEIGHTS if old.get(key) != self.sources.get(key)]
        changed = differences(_deciding(stored_config(stored)), _deciding(new))
        return changed or [f"the weights of {key} are others" for key in weights]

    def other_code(self, run: RunDirectory, stored: Settings) -> list[str]:
        """Return the keys of the code and the files that a stored run had otherwise."""
        if recorded := run.read_code():
            roots = (root for roots in self.loaded.modules.values() for root in roots)
            new = [
                root for root in roots if root in self.loaded.hashes and root not in recorded.hashes
            ]
            return code.edited(recorded.hashes) + new
        named = (item for item in stored.get("sources", {}).items() if ":" in item[0])
        return [name.partition(":")[0] for name, sha in named if sha not in released.hashes(name)]

    def continuing(self, stored: Settings) -> ResolvedConfig:
        """Return its settings, with the evaluations that an extended run was begun with."""
        if EXTENDED in stored.get("sources", {}) and evaluates_by_tenths(self.config):
            return apply(self.config, {"eval.every": stored["eval"]["every"]})
        return self.config

    def begin(self, run: RunDirectory) -> None:
        """Store it in a new run's directory."""
        run.write_code(Code(self._outside(run, self.loaded.hashes), self._folders()))
        run.write_config(dump(self.config) | ({"sources": self.sources} if self.sources else {}))

    def adopt(self, run: RunDirectory, stored: Settings) -> None:
        """Give the same run today's labels and paths, and count it as made by today's code."""
        old, new, patched = dump(stored_config(stored)), dump(self.config), copy.deepcopy(stored)
        ended, recorded = run.read_result() is not None, run.read_code()
        for key in (*_LABELS, *_PATHS, *(() if ended else _BOOKKEEPING)):
            name = key.split(".")[-1]
            if (value := _section(new, key).get(name)) != _section(old, key).get(name):
                _section(patched, key)[name] = value
        if not recorded or code.OURS not in recorded.hashes or self.other_code(run, stored):
            hashes = code.rehashed(recorded.hashes if recorded else {}) | self.loaded.hashes
            with contextlib.suppress(*[StorageError] * ended):  # it may be on a read-only disk
                run.write_code(Code(self._outside(run, hashes), self._folders()))
            if self.sources:
                patched["sources"] = stored.get("sources", {}) | self.sources
        if patched != stored:
            run.write_config(patched)

    def record_later_files(self, run: RunDirectory) -> None:
        """Add to a run's record what the user's code has loaded since the run began."""
        if self.loaded.modules and (recorded := run.read_code()):
            files = code.files_of(
                [root for roots in self.loaded.modules.values() for root in roots]
            )
            hashes = self._outside(
                run, code.hashes_of(files) | self.loaded.hashes | recorded.hashes
            )
            if hashes != recorded.hashes:
                run.write_code(recorded._replace(hashes=hashes))

    def _folders(self) -> list[str]:
        return plugins.folders() if self.loaded.modules else []

    @staticmethod
    def _outside(run: RunDirectory, hashes: Mapping[str, str]) -> dict[str, str]:
        """Leave out the files that the run itself writes."""
        paths = {key: code.path_of(key) or Path() for key in hashes}
        return {
            key: hashes[key]
            for key, path in paths.items()
            if ":" not in key or not (path in watch.written or path.parent == run.path.resolve())
        }


def is_current(run: RunDirectory) -> bool:
    """Whether a run is sure to have loaded no file that has changed since."""
    with contextlib.suppress(InputError):  # a damaged record proves nothing
        if recorded := run.read_code():
            return code.OURS in recorded.hashes and not code.edited(recorded.hashes)
        return not run.config_path.exists()
    return False


def stored_config(stored: Mapping[str, Any]) -> Config:
    """Return stored settings, and import no module on their word."""
    with plugins.only_loaded():
        return apply(Config(), _without_sources(stored))


def settings_to_resume(run: RunDirectory) -> Config | None:
    """Return the settings of a run that has begun, with the user's components that they name."""
    if not (run.config_path.exists() and (stored := run.read_config())):
        return None
    recorded = run.read_code()
    for folder in (*(recorded.folders if recorded else ()), "."):  # the last takes precedence
        plugins.search(Path(folder))
    return apply(Config(), _without_sources(stored))


def evaluates_by_tenths(config: Config) -> bool:
    """Whether a resolved `eval.every` is what leaving it open gives."""
    return config.eval.every == max(1, -(-config.steps // 10))


def outline(config: Config) -> str:
    """Return text that is equal for two runs' settings wherever the runs may be the same."""
    return json.dumps(_deciding(config))


def demos_learnt_from(run: RunDirectory, otherwise: str | None) -> str | None:
    """Return the hash of a stored run's demonstrations, or `otherwise` if it has learnt nothing."""
    result = run.read_result()
    if result and result.status != "failed":
        return result.demos_sha256
    saved = run.read_checkpoint()
    return saved.header["demos_sha256"] if saved else otherwise


def _without_sources(stored: Mapping[str, Any]) -> Settings:
    return {key: value for key, value in stored.items() if key != "sources"}


def _modules_of(name: str, env: Any) -> Iterator[str]:
    """Yield the user's modules that register, make, wrap or implement an environment."""
    names = [name.partition(":")[0]] if ":" in name else []
    while env is not None:
        maker = getattr(vars(env).get("spec"), "entry_point", None)
        names += [cls.__module__ for cls in type(env).__mro__]
        names += [maker.partition(":")[0] if isinstance(maker, str) else _module_of(maker)]
        env = vars(env).get("env", vars(env).get("inner"))
    return (name for name in names if watch.users_file(code.module_file(name)))


def _module_of(function: Any) -> str:
    return getattr(getattr(function, "func", function), "__module__", "")


def _files_named(value: Any) -> dict[str, Path]:
    """Return the files whose paths are among nested settings."""
    if isinstance(value, str):
        return {f":{value}": path} if (path := watch.users_file(value)) else {}
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return {key: path for part in parts for key, path in _files_named(part).items()}


def _deciding(config: Config) -> Settings:
    ignored = (*_LABELS, *_BOOKKEEPING, "protocol")
    settings = {key: value for key, value in dump(config).items() if key not in ignored}
    for key in _PATHS:
        section, name = _section(settings, key), key.split(".")[-1]
        if section.get(name) and not (key == "demos.source" and section[name] in NAMED):
            section[name] = "a path"
    return settings


def _section(settings: Settings, key: str) -> Any:
    """Return the section of nested `settings` that holds a dotted key."""
    for name in key.split(".")[:-1]:
        settings = settings.get(name, {})
    return settings


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
