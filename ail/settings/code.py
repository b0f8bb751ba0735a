"""The hash of the user's code behind a component or an environment."""

import ast
import contextlib
import functools
import hashlib
import importlib.machinery
import importlib.util
import itertools
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from ail.errors import InputError
from ail.settings import syntax

_OURS = __name__.partition(".")[0]
_LIBRARIES = [Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib", "platlib")]


class Source(NamedTuple):
    """A module's text, and the names of what it imports."""

    text: bytes
    imports: tuple[str, ...]


Sources = dict[str, Source]


def is_ours(module: str) -> bool:
    """Whether a module is part of ail."""
    return module.partition(".")[0] == _OURS


def is_installed(path: Path) -> bool:
    """Whether a file belongs to a library, and not to the user's project."""
    return any(map(path.resolve().is_relative_to, _LIBRARIES)) or "site-packages" in path.parts


def file_of(module: ModuleType | None) -> Path | None:
    """Return a module's source file, if it has one."""
    return _python_file(getattr(module, "__file__", None))


def read(module: str, *, only_at_load: bool = False) -> Sources:
    """Read a module, and each module of the user's that it imports, at any depth.

    `only_at_load` leaves out parent packages, and modules that are imported inside functions.
    """
    package, sources = module.partition(".")[0], Sources()
    waiting, seen = [module] if only_at_load else _with_parents(module), set()
    while waiting:
        if (name := waiting.pop()) in seen or is_ours(name):
            continue
        seen.add(name)
        loaded = sys.modules.get(name)
        path = file_of(loaded) if loaded or only_at_load else _find(name)
        if path and (name.partition(".")[0] == package or not is_installed(path)):
            parent = name if path.name == "__init__.py" else name.rpartition(".")[0]
            text = path.read_bytes().replace(b"\r\n", b"\n")
            imports = _imports(text, getattr(loaded, "__package__", parent), only_at_load)
            sources[name] = Source(text, imports)
            waiting += imports
    return sources


def digest(name: str, imported: Sources) -> str:
    """Return the hash of the code behind `module:thing`, which was loaded as `imported`."""
    now = read(name.partition(":")[0])
    found = _digest(name, tuple(sorted((now | imported).items())))
    if imported.keys() - now.keys() or _digest(name, tuple(sorted(now.items()))) != found:
        raise InputError(
            f"the source of {name} has changed since this process imported it. "
            "Restart Python, so that the code that runs is the code that is recorded."
        )
    return found


def whole_files_digest(name: str) -> str:
    """Return the hash that the first release stored for `module:Class`, comments included."""
    sources = sorted(read(name.partition(":")[0], only_at_load=True).items())
    parts = (hashlib.sha256(source.text).digest() for _, source in sources)
    return hashlib.sha256(b"".join(parts)).hexdigest()


@functools.lru_cache(64)
def _digest(name: str, sources: tuple[tuple[str, Source], ...]) -> str:
    home, _, thing = name.partition(":")
    trees = {module: _parse(source.text) for module, source in sources}
    separable = (
        any(isinstance(node, ast.ClassDef) and node.name == thing for node in trees[home].body)
        and not any(home in source.imports for _, source in sources)
        and not any(map(syntax.reflects, trees.values()))
    )
    parts = [
        (module, syntax.essence(tree, thing if separable and module == home else None))
        for module, tree in trees.items()
    ]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _parse(text: bytes) -> ast.Module:
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError):  # half edited, so its very bytes stand for it
        return ast.Module([ast.Return(ast.Constant(text))], [])


def _python_file(name: str | None) -> Path | None:
    path = Path(name or "")
    return path if path.suffix == ".py" and path.is_file() else None


def _find(name: str) -> Path | None:
    """Return the file that importing a module would run, without running it or its parents."""
    first, *others = name.split(".")
    with contextlib.suppress(ValueError):  # a module that was made by hand
        spec = importlib.util.find_spec(first)
        for part in others:
            folders = list(spec.submodule_search_locations or []) if spec else []
            spec = importlib.machinery.PathFinder.find_spec(part, folders)
        return _python_file(spec.origin if spec else None)
    return None


def _with_parents(name: str) -> list[str]:
    return list(itertools.accumulate(name.split("."), "{}.{}".format))


@functools.lru_cache(256)
def _imports(text: bytes, package: str | None, only_at_load: bool) -> tuple[str, ...]:
    names: list[str] = []
    for node in _nodes(_parse(text), only_at_load):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            with contextlib.suppress(ImportError):  # relative, and outside any package
                parent = importlib.util.resolve_name(
                    "." * node.level + (node.module or ""), package
                )
                names += [parent, *(f"{parent}.{alias.name}" for alias in node.names)]
    return tuple(names if only_at_load else itertools.chain(*map(_with_parents, names)))


def _nodes(node: ast.AST, only_at_load: bool) -> Iterator[ast.AST]:
    yield node
    if not (isinstance(node, ast.expr) or (only_at_load and isinstance(node, ast.FunctionDef))):
        for child in ast.iter_child_nodes(node):
            yield from _nodes(child, only_at_load)
