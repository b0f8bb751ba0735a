"""Bring what an earlier release stored up to today's format, as it is read. No file is rewritten.

Raising a version in `VERSIONS` takes an entry in `_STEPS`, and a stored file in `tests/released`.
"""

from collections.abc import Callable, Mapping
from typing import Any

VERSIONS = {
    "config": 2,
    "code": 1,
    "result": 1,
    "policy": 3,
    "checkpoint": 2,
    "sweep": 3,
    "table": 1,
}

UNNAMED = "unnamed part "
"""Starts the names of an observation's parts in a policy that did not store them."""

Content = dict[str, Any]

_PENALTY = "reward.regularisers.gradient_penalty"
_GAINED: dict[str, tuple[Any, str]] = {
    "kernels": ("auto", "steps"),
    "precision": ("auto", "steps"),
    "policy_lag": ("auto", "steps"),
    "chunk": (1, "steps"),
    "observations.goal": (False, "steps"),
    "demos.actions": (True, "steps"),
    "inverse_model.enabled": (False, "steps"),
    "inverse_model.width": (128, "steps"),
    "inverse_model.learning_rate": (1e-3, "steps"),
    "eval.interim_episodes": (None, "steps"),
    "pretrain.decay": (0.0, "steps"),
    "pretrain.evaluations": (0, "steps"),
    "learner.random_start": (False, "learner.target_noise"),
    "learner.cloning_weight": (0.0, "learner.policy_start"),
    "reward.actions": (True, "reward.sharpness"),
    "reward.stride": (1, "reward.sharpness"),
    "reward.objective": ("cross_entropy", "reward.output_scale"),
    f"{_PENALTY}.at": ("blends", f"{_PENALTY}.weight"),
}
"""Settings that version 1 may lack: what such a run did, and a key that shows that it applies."""


def upgrade(kind: str, version: int, content: Content, arrays: Mapping[str, Any]) -> Content:
    """Return a mapping of that kind and version as today's. `arrays` are those stored with it."""
    for old in range(version, VERSIONS[kind]):
        content = _STEPS[kind, old](content, arrays)
    return content


def upgrade_table(runs: Any, column_of: Callable[[str], str]) -> Any:
    """Return a pandas table of runs with the settings that its older rows lack."""
    for key, (value, sign) in _GAINED.items():
        column, shown = column_of(key), column_of(sign)
        if shown in runs:
            old = runs.reindex(columns=[column])[column].astype(object)
            new = old.mask(old.isna() & runs[shown].notna(), "none" if value is None else value)
            runs = runs.assign(**{column: new.infer_objects()}) if new.notna().any() else runs
    return runs


def _config_1(config: Content, _: object = None) -> Content:
    for key, (value, sign) in _GAINED.items():
        if _holds(config, sign):
            *sections, name = key.split(".")
            section: Any = config
            for above in sections:
                section = section.setdefault(above, {}) if isinstance(section, dict) else None
            if isinstance(section, dict):  # or else the file is damaged, which its reader reports
                section.setdefault(name, value)
    return config


def _holds(section: Any, key: str) -> bool:
    name, _, rest = key.partition(".")
    return (
        isinstance(section, dict) and name in section and (not rest or _holds(section[name], rest))
    )


def _policy_1(header: Content, arrays: Mapping[str, Any]) -> Content:
    shapes = [[arrays["normaliser/mean"].shape], arrays["action/low"].shape]
    limits = {"time_limit": None, "action_limit": None}
    header = {"env_kwargs": {}, "kind": "gaussian", "shapes": shapes, **limits, **header}
    parts = [f"{UNNAMED}{number}" for number in range(len(header["shapes"][0]))]
    return header | {"parts": parts, "origin": [0.0, 0.0]}


def _policy_2(header: Content, _: object) -> Content:
    return header | {"codec": {"name": "box", "shape": header["shapes"][1]}, "states": []}


def _checkpoint_1(header: Content, _: object) -> Content:
    hardware = {"kernels": "xla", "policy_lag": 0}
    return {"hardware": hardware, "core_seconds": header.get("total_seconds"), **header}


def _sweep_2(plan: Content, _: object) -> Content:
    definition = plan["definition"]
    definition |= {"options": {}, "folders": []}
    for method in definition["methods"].values():
        method["is_preset"] = not method["settings"]
        method["preset"] = {task: _config_1(preset) for task, preset in method["preset"].items()}
    return plan


_STEPS: dict[tuple[str, int], Callable[[Content, Mapping[str, Any]], Content]] = {
    ("config", 1): _config_1,
    ("policy", 1): _policy_1,
    ("policy", 2): _policy_2,
    ("checkpoint", 1): _checkpoint_1,
    ("sweep", 1): lambda plan, _: plan,  # version 2 only allowed vacant trials
    ("sweep", 2): _sweep_2,
}
