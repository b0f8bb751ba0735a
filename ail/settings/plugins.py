"""A user's own components, named `module:Class`."""

import contextlib
import contextvars
import dataclasses
import importlib
import sys
import traceback
import typing
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from ail.errors import InputError
from ail.settings import watch  # noqa: F401  # so that it hears a module being imported

_KINDS = {bool, int, float, str}

_folders: list[Path] = []
_declared: set[type] = set()
_loaded: set[type] = set()
_may_import = contextvars.ContextVar("may_import", default=True)


def search(folder: Path) -> None:
    """Look for modules in `folder` too, after Python's own path and the working folder."""
    _folders[:] = [*(path for path in _folders if path != folder.resolve()), folder.resolve()]


def folders() -> list[str]:
    """Return where another process must look to find the modules that this one has loaded."""
    found = []
    for cls in _loaded:
        if path := file_of(sys.modules.get(cls.__module__)):
            depth = cls.__module__.count(".") + (path.name == "__init__.py")
            found.append(str(path.resolve().parents[depth]))
    return sorted({*found, *map(str, _folders)})


def remember(cls: type) -> None:
    """Note that a class has been declared as a component."""
    _declared.add(cls)


@contextlib.contextmanager
def only_loaded() -> Iterator[None]:
    """Import no module on the word of the settings applied inside, as those of a stored run."""
    token = _may_import.set(False)
    try:
        yield
    finally:
        _may_import.reset(token)


def file_of(module: ModuleType | None) -> Path | None:
    """Return a module's source file, if it has one."""
    path = Path(getattr(module, "__file__", None) or "")
    return path if path.suffix == ".py" and path.is_file() else None


def name_of(cls: type) -> str:
    """Return the name that `load` finds a class by."""
    return f"{cls.__module__}:{cls.__qualname__}"


def load(name: Any, base: type, key: str) -> type:
    """Return the class that `name` is or names, checked as a value for the section `key`."""
    cls = name if isinstance(name, type) else _find(str(name), key)
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise InputError(f"{key}: {name} must be a subclass of ail.extend.{base.__name__}.")
    if cls.__module__.startswith("ail."):
        return cls
    if cls not in _declared:
        raise InputError(f"{key}: {name_of(cls)} needs `@component` above it, from ail.extend.")
    if not file_of(sys.modules.get(cls.__module__)) or "." in cls.__qualname__:
        raise InputError(
            f"{key}: {name_of(cls)} could not be recorded and found again. Define it at the top "
            "level of a module."
        )
    _check_settings(cls, key)
    _loaded.add(cls)
    return cls


def import_module(module: str, key: str) -> ModuleType:
    """Import a module of the user's, which the setting `key` names."""
    sys.path += [str(path) for path in (Path.cwd(), *_folders) if str(path) not in sys.path]
    importlib.invalidate_caches()
    try:
        imported = importlib.import_module(module)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise InputError(
                f"{key}: there is no module {module}. Put it in the working folder or beside the "
                "preset, or install it."
            ) from None
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = (
            "" if isinstance(error, SyntaxError) else f" ({frame.filename}, line {frame.lineno})"
        )
        raise InputError(
            f"{key}: importing {module} failed with {type(error).__name__}: {error}{where}."
        ) from None
    for folder in (Path.cwd(), *_folders[-1:]):
        here, used = folder / f"{module.replace('.', '/')}.py", file_of(imported)
        if here.is_file() and not (used and used.samefile(here)):
            raise InputError(
                f"{key}: {module} is {imported.__file__} in this process, which hides {here}. "
                "Give the two modules different names."
            )
    return imported


def _find(name: str, key: str) -> Any:
    module, _, attribute = name.partition(":")
    if module.endswith(".py") or not all(map(str.isidentifier, [*module.split("."), attribute])):
        raise InputError(
            f"{key}: '{name}' is not MODULE:CLASS. For the class Mine in idea.py, write idea:Mine."
        )
    if not (_may_import.get() or name in map(name_of, _loaded)):
        raise InputError(f"the stored run's {key} is {name}. Name it too, or choose another --out.")
    imported = import_module(module, key)
    if not hasattr(imported, attribute):
        raise InputError(f"{key}: {imported.__file__} has no {attribute}. Check the class's name.")
    return getattr(imported, attribute)


def _check_settings(cls: type, key: str) -> None:
    kinds = typing.get_type_hints(cls)
    for field in dataclasses.fields(cls):
        if (
            not field.metadata
            or field.name == "name"
            or ("setting" in field.metadata and not _is_plain(kinds[field.name]))
        ):
            raise InputError(
                f"{key}: {name_of(cls)} cannot have the field `{field.name}` as it is declared. "
                'Write `KEY: TYPE = setting(default, "meaning")`, with a KEY other than `name` '
                "and a TYPE of bool, int, float, str, Literal or a tuple of those, with or "
                "without `| None`."
            )


def _is_plain(kind: Any) -> bool:
    """Whether a setting of this type can be read from text and stored."""
    parts = set(typing.get_args(kind))
    if typing.get_origin(kind) is tuple:
        return bool(parts) and all(map(_is_plain, parts - {...}))
    if type(None) in parts:
        return len(parts) == 2 and all(map(_is_plain, parts - {type(None)}))
    return kind in _KINDS or typing.get_origin(kind) is typing.Literal
