"""The one console, so that a download's bar and a run's can be on screen together."""

from rich.console import Console

CONSOLE = Console(stderr=True, highlight=False, markup=False)
