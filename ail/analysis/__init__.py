"""Tables, statistics and figures from folders of runs. Nothing here imports JAX or MuJoCo.

Each name is imported on first use, so that a run can draw its curve without loading pandas.
"""

import importlib
from typing import Any

_HOMES = {
    "tables": ["load_results", "load_curves", "load_metrics"],
    "reference": ["load_reference", "load_reference_curves"],
    "leaderboard": ["rank"],
    "comparison": ["standings"],
    "leaderboard_figures": ["plot_leaderboard"],
    "scores": ["scored"],
    "choices.percentiles": ["choice_table", "quantile_table", "pair_table"],
    "choices.effects": ["importance", "interactions"],
    "choices.values": ["value_effects"],
    "methods": ["interquartile_means", "performance_profiles", "improvement"],
    "paper": ["paper_table"],
    "choices.figures": ["plot_choice", "plot_pair", "plot_importance", "plot_effects"],
    "method_figures": [
        "plot_means",
        "plot_profiles",
        "plot_improvement",
        "plot_demonstrations",
        "plot_curves",
        "plot_metric",
    ],
    "latex": ["to_latex"],
    "report": ["write_report"],
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
