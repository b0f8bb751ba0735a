"""The device's side of a run: the pure step, its random keys, and the one place that jits it."""
