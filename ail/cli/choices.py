"""`ail choices`."""

import argparse
import json
from typing import Any

from ail.config.run import Config
from ail.config.tables import LEARNERS
from ail.settings.choices import list_choices
from ail.settings.values import word

_HEADINGS = ("Key", "Study", "Default", "Values", "Needs", "Meaning")


def command(options: argparse.Namespace) -> int:
    """Print the table."""
    choices = list_choices(Config)
    if options.json:
        shown = ("key", "study", "default", "values")
        rows = [
            {**{name: getattr(choice, name) for name in shown}, "requires": _requires(choice)}
            for choice in choices
        ]
        print(json.dumps(rows, indent=1))
        return 0

    cells: list[tuple[str, ...]] = [
        (c.key, c.study or "", word(c.default), _words(c.values, ", "), _needs(c.active), c.doc)
        for c in choices
    ]
    (_print_markdown if options.markdown else _print_list)(cells)
    return 0


def _requires(choice: Any) -> dict[str, Any]:
    """Return the first settings under which it is active, with what a run of those needs."""
    settings: dict[str, Any] = choice.active[0]
    learner: Any = LEARNERS[settings.get("learner.name", "sac")]
    expert_rows = {"replay.policy_per_expert": 1}
    if choice.key.startswith("inverse_model."):
        return settings | expert_rows | {"demos.actions": False, "reward.inputs": "ss"}
    return settings | expert_rows if learner.needs_expert_rows else settings


def _words(values: Any, between: str) -> str:
    return between.join(map(word, values))


def _needs(active: list[dict[str, Any]]) -> str:
    """Word the conditions. Any key but a component's name is given with its value."""
    parts = []
    for key in active[0]:
        values = dict.fromkeys(way[key] for way in active)
        names = all(isinstance(value, str) for value in values)
        parts.append(("" if names else f"{key}=") + _words(values, " or "))
    return ", ".join(parts)


def _print_markdown(cells: list[tuple[str, ...]]) -> None:
    print(f"| {' | '.join(_HEADINGS)} |\n{'|---' * len(_HEADINGS)}|")
    for key, *rest in cells:
        print("| " + " | ".join(cell.replace("|", r"\|") for cell in (f"`{key}`", *rest)) + " |")


def _print_list(cells: list[tuple[str, ...]]) -> None:
    for key, *facts, doc in cells:
        named = zip(_HEADINGS[1:], facts, strict=False)
        print(key, doc, "; ".join(f"{name}: {fact}" for name, fact in named if fact), sep="\n    ")
