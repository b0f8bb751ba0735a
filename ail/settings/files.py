"""Read settings from YAML. Every scalar stays text until its setting's type says what it is.

So `1e-3` is a number where a number is wanted, and `010` is never octal.
"""

import functools
from collections.abc import Iterable
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import yaml

from ail.errors import InputError, unknown
from ail.settings.spelling import overridden, refuse_twice
from ail.settings.values import MOST_LEVELS, check_nesting, too_deep

# A wheel carries `configs` inside the package; a checkout has it beside the package.
_PACKAGE = Path(__file__).resolve().parents[1]
_CONFIGS = (_PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent) / "configs"
REFERENCE = "reference/"
_MOST_BYTES, _MOST_VALUES = 1_000_000, 100_000


class _Loader(yaml.BaseLoader):
    """Counts each alias as all that it stands for, and stops as soon as a limit is passed."""

    def __init__(self, content: bytes | str, source: str) -> None:
        super().__init__(content)
        self._source, self._level, self._values, self._letters = source, 0, 0, 0
        self._sizes: dict[yaml.Node, tuple[int, int]] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        if self._level > MOST_LEVELS:
            raise too_deep(self._source)
        values, letters = self._values, self._letters
        self._level += 1
        node = super().compose_node(parent, index)
        self._level -= 1
        text = node.value if isinstance(node, yaml.ScalarNode) else ""
        size = self._values - values + 1, self._letters - letters + len(text)
        size = self._sizes.setdefault(node, size)  # an alias gives a node that has been measured
        self._values, self._letters = values + size[0], letters + size[1]
        if self._values > _MOST_VALUES or self._letters > _MOST_BYTES:
            raise _too_large(self._source)
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                problem = f"'{key.value}' is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        mapping = super().construct_mapping(node, deep)
        merged = mapping.pop("<<") if isinstance(mapping.get("<<"), dict) else {}  # `<<: *anchor`
        return merged | mapping


def shipped(kind: str) -> dict[str, Path]:
    """Return the file of each preset, or of each sweep, that comes with the package."""
    return {path.stem: path for path in sorted((_CONFIGS / f"{kind}s").glob("*.yaml"))}


def named(kind: str) -> dict[str, Path]:
    """Return those, and among the presets each row of the leaderboard as `reference/NAME`."""
    rows = sorted((_CONFIGS / REFERENCE).glob("*.yaml")) if kind == "preset" else []
    return shipped(kind) | {REFERENCE + path.stem: path for path in rows}


def preset_name(given: str | Path) -> str:
    """Return what a preset's runs are labelled, given its name or its path."""
    name = REFERENCE + Path(given).stem.lower()
    known = named("preset").get(name)
    is_reference = known and (str(given).lower() == name or Path(given).resolve() == known)
    return name if is_reference else Path(given).stem


def find_config(kind: str, name: str, folder: Path) -> Path:
    """Return the shipped preset or sweep called `name`, or else that path from `folder`."""
    if name.lower() in (known := named(kind)):
        return known[name.lower()]
    path = folder / Path(name).expanduser()
    is_path = Path(name).parent.name and not name.lower().startswith(REFERENCE)
    if not (path.suffix or path.exists() or is_path):
        raise unknown(kind, name, known)
    return path


def read_yaml(path: Traversable) -> dict[str, Any]:
    """Return the mapping that a file holds."""
    try:
        with path.open("rb") as file:
            content = _parse(file.read(_MOST_BYTES + 1), str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} holds no settings. Write them as lines of `key: value`.")
    return content


def parse_assignment(text: str) -> dict[str, Any]:
    """Return the change that `KEY=VALUE` asks for."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals and value):
        raise InputError(f"'{text}' is not KEY=VALUE. An example: --set eval.episodes=10")
    return {key: _parse(value, f"the value of {key}") if value[0] in "[{" else value}


def parse_assignments(texts: Iterable[str]) -> dict[str, Any]:
    """Return the changes that several ask for. A later one overrides, however its key is spelt."""
    changes = list(map(parse_assignment, texts))
    for change in changes:
        refuse_twice(change)
    return functools.reduce(overridden, changes, {})


def _too_large(name: str) -> InputError:
    return InputError(
        f"{name} is too large for settings. The limit is {_MOST_BYTES // 10**6} MB and "
        f"{_MOST_VALUES:,} values, with each alias counted as all that it stands for. Shorten it."
    )


def _parse(content: bytes | str, name: str) -> Any:
    if len(content) > _MOST_BYTES:
        raise _too_large(name)
    try:
        parsed = _Loader(content, name).get_single_data()
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        odd = "\xa0" in (content if isinstance(content, str) else content.decode(errors="ignore"))
        hint = " It holds a no-break space: type plain ones." if odd else ""
        raise InputError(f"{name} is not valid YAML{line}: {error.problem}.{hint}") from None
    except yaml.YAMLError:
        raise InputError(f"{name} is not readable text. Save it as UTF-8.") from None
    check_nesting(parsed, name)  # aliases can add levels
    return parsed
