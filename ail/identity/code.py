"""Which code and files a run rests on, and their hashes. When in doubt, a file counts.

A key names a file without saying where the project is. It is a module's name, or `MODULE:PATH`
for a path from that module's folder, or `:PATH` for one that a setting names.
"""

import ast
import contextlib
import functools
import hashlib
import importlib.machinery
import importlib.util
import itertools
import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from ail import __version__
from ail.errors import InputError
from ail.files import write_text
from ail.machine.host import cache_folder
from ail.settings import watch

OURS = f"ail {__version__}"
"""The key of ail's own training code. No other release's is compared, so upgrading keeps runs."""


def files_of(modules: Iterable[str]) -> dict[str, Path]:
    """Return those modules, and all of the user's that they import, name or have read, by key."""
    found: dict[str, Path] = {}
    packages = {name.partition(".")[0] for name in modules}

    def take_modules(names: Iterable[str]) -> None:
        for name in with_parents(names):
            path = None if name in found else module_file(name)
            if path and (name.partition(".")[0] in packages or watch.users_file(path)):
                take(name, path)

    def take(key: str, path: Path) -> None:
        found[key] = path
        if path.suffix != ".py":
            return
        nodes, (home, _, apart) = _nodes(path.read_bytes()), key.partition(":")
        take_modules(imports(nodes, "" if apart else home, path))
        if _imports_by_name(nodes):  # no event tells of a module that was loaded already
            take_modules(sorted(_loaded_modules() - {"__main__"}))
        for other in sorted({*watch.reads.get(path, ()), *_named(nodes, path)} - watch.written):
            if other.is_file() and other not in found.values():
                take(f"{home}:{os.path.relpath(other, found[home].parent)}", other)

    take_modules(modules)
    return found


def hashes_of(files: Mapping[str, Path]) -> dict[str, str]:
    """Return the hash of each file, and that of ail's own code."""
    return {OURS: _our_hash()} | {key: _hash(path) for key, path in files.items()}


def check_as_loaded(files: Mapping[str, Path]) -> None:
    """Refuse to go on if this process holds an earlier version of one of the files."""
    for path in files.values():
        now = watch.state_of(path)
        then = watch.as_loaded.get(path, now)
        if then != now and not (path.suffix == ".py" and _meaning(then) == _meaning(now)):
            raise _outdated(path)


def check_ours_as_loaded() -> None:
    """Do the same for ail's own code."""
    for path, text in watch.OUR_TEXTS.items():
        now = path.read_bytes() if path.exists() else b""
        if text != now and _meaning(text) != _meaning(now):
            raise _outdated(path)


def rehashed(recorded: Mapping[str, str]) -> dict[str, str]:
    """Return today's hashes of the files that a run has recorded, less any that are gone."""
    paths = {key: path_of(key) for key in recorded if not key.startswith("ail ")}
    return hashes_of({key: path for key, path in paths.items() if path and path.is_file()})


def edited(recorded: Mapping[str, str]) -> list[str]:
    """Return the keys of those files that have changed since."""
    now = rehashed(recorded)
    compared = (key for key in recorded if key == OURS or not key.startswith("ail "))
    return [key for key in compared if now.get(key) != recorded[key]]


def path_of(key: str) -> Path | None:
    """Return the file that a key names today."""
    module, _, path = key.partition(":")
    if not module:
        return Path(path).expanduser().resolve()
    home = module_file(module)
    return (home.parent / path).resolve() if home and path else home


def describe(keys: Iterable[str]) -> str:
    """Name files for a message."""
    return ", ".join("ail's own code" if key == OURS else key.rpartition(":")[2] for key in keys)


def module_file(name: str) -> Path | None:
    """Return the file that importing a module runs, without running it. Ours have none."""
    first, *others = name.split(".")
    if first in ("ail", ""):
        return None
    if name in sys.modules:
        return _resolved(getattr(sys.modules[name], "__file__", None))
    with contextlib.suppress(ValueError):  # a module that was made by hand
        spec = importlib.util.find_spec(first)
        for part in others:
            folders = list(spec.submodule_search_locations or []) if spec else []
            spec = importlib.machinery.PathFinder.find_spec(part, folders)
        return _resolved(spec and spec.origin)
    return None


def _resolved(name: object) -> Path | None:
    return Path(name).resolve() if isinstance(name, str) and os.path.isfile(name) else None


def with_parents(names: Iterable[str]) -> list[str]:
    """Return modules with the packages that importing them runs first."""
    return [
        each for name in names for each in itertools.accumulate(name.split("."), "{}.{}".format)
    ]


def imports(nodes: Iterable[ast.AST], module: str, path: Path) -> list[str]:
    """Return all that might be a module among what the nodes of `module` import."""
    package, names = module if path.name == "__init__.py" else module.rpartition(".")[0], []
    for node in nodes:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            with contextlib.suppress(ImportError):  # relative, and outside any package
                name = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                names += [name, *(f"{name}.{alias.name}" for alias in node.names)]
    return names


def parse(text: bytes) -> ast.Module:
    """Return a module's syntax. If it is half edited, or not Python, its bytes stand for it."""
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError):
        return ast.Module([ast.Return(ast.Constant(text))], [])


def canonical(node: object) -> str:
    """Return syntax without docstrings. Unlike `ast.dump`, it is the same in every Python."""
    if isinstance(node, list):
        return f"[{','.join(canonical(part) for part in node if not is_idle(part))}]"
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # to which Python 3.12 adds empty pieces
        return "f" + canonical([part for part in node.values if getattr(part, "value", None) != ""])
    if isinstance(node, ast.AST):
        fields = sorted(item for item in ast.iter_fields(node) if item[1] not in (None, []))
        return f"{type(node).__name__}({','.join(f'{k}={canonical(v)}' for k, v in fields)})"
    return ascii(node)


def is_idle(node: object) -> bool:
    """Whether a statement does nothing, as a docstring does."""
    match node:
        case ast.Pass() | ast.Expr(ast.Constant()):
            return True
    return False


@functools.lru_cache(256)
def _nodes(text: bytes) -> list[ast.AST]:
    return list(ast.walk(parse(text)))


def _imports_by_name(nodes: Iterable[ast.AST]) -> bool:
    words = {getattr(node, field, None) for node in nodes for field in ("id", "attr", "name")}
    return not words.isdisjoint({"import_module", "__import__"})


def _loaded_modules() -> set[str]:
    files = {name: getattr(m, "__dict__", {}).get("__file__") for name, m in sys.modules.items()}
    return {name for name, file in files.items() if watch.users_file(file)}


def _named(nodes: Iterable[ast.AST], module: Path) -> set[Path]:
    """Return the files that a module's strings name, since no event tells when C code reads one."""
    values = (node.value for node in nodes if isinstance(node, ast.Constant))
    names = {value for value in values if isinstance(value, str) and value.isprintable()}
    starts = str(module.parent), "."
    below = (os.path.join(start, name) for start in starts for name in names if name != "/")
    folders = {*starts, *filter(os.path.isdir, below)}
    paths = {*names, *(f"{folder}/{name}" for folder in folders for name in names)}
    return set(filter(None, map(watch.users_file, filter(os.path.isfile, paths))))


def _hash(path: Path) -> str:
    state = watch.state_of(path)
    return _meaning(state) if path.suffix == ".py" else _content(path, state)


@functools.lru_cache(1024)
def _meaning(text: bytes) -> str:
    return hashlib.sha256(canonical(parse(text)).encode()).hexdigest()


@functools.lru_cache(1024)
def _content(path: Path, state: bytes) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@functools.cache
def _our_hash() -> str:
    """Parsing it all takes a second, so the answer is kept under the hash of the plain text."""
    texts = list(watch.OUR_TEXTS.values())
    kept = cache_folder() / "hashes" / hashlib.sha256(repr(texts).encode()).hexdigest()
    with contextlib.suppress(OSError):
        return kept.read_text()
    found = hashlib.sha256("".join(map(_meaning, texts)).encode()).hexdigest()
    with contextlib.suppress(OSError):  # a cache only saves time
        kept.parent.mkdir(parents=True, exist_ok=True)
        write_text(kept, found)
    return found


def _outdated(path: Path) -> InputError:
    return InputError(
        f"{path} has changed since this process loaded it. Restart Python, so that the code that "
        "runs is the code that is recorded."
    )
