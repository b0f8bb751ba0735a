"""Read settings from YAML. Every scalar stays text until its setting's type says what it is.

So `1e-3` is a number where a number is wanted, and `010` is never octal.
"""

from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import yaml

from ail.errors import InputError, unknown

# A wheel carries `configs` inside the package; a checkout has it beside the package.
_PACKAGE = Path(__file__).parents[1]
_CONFIGS = (_PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent) / "configs"


class _Loader(yaml.BaseLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = []
        for key, _ in node.value:
            if key.value in seen:
                problem = f"'{key.value}' is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.append(key.value)
        mapping = super().construct_mapping(node, deep)
        merged = mapping.pop("<<") if isinstance(mapping.get("<<"), dict) else {}  # `<<: *anchor`
        return merged | mapping


def shipped(kind: str) -> dict[str, Path]:
    """Return the file of each preset, or of each sweep, that comes with the package."""
    return {path.stem: path for path in sorted((_CONFIGS / f"{kind}s").glob("*.yaml"))}


def find_config(kind: str, name: str, folder: Path) -> Path:
    """Return the shipped preset or sweep called `name`, or else that path from `folder`."""
    if name.lower() in (known := shipped(kind)):
        return known[name.lower()]
    path = folder / Path(name).expanduser()
    if not (path.suffix or path.exists() or Path(name).parent.name):
        raise unknown(kind, name, known)
    return path


def read_yaml(path: Traversable) -> dict[str, Any]:
    """Return the mapping that a file holds."""
    try:
        content = _parse(path.read_bytes(), str(path))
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


def _parse(content: bytes | str, name: str) -> Any:
    try:
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        odd = "\xa0" in (content if isinstance(content, str) else content.decode(errors="ignore"))
        hint = " It holds a no-break space: type plain ones." if odd else ""
        raise InputError(f"{name} is not valid YAML{line}: {error.problem}.{hint}") from None
    except yaml.YAMLError:
        raise InputError(f"{name} is not readable text. Save it as UTF-8.") from None
