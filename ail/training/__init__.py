"""One run: its settings, its pure step, the host loop around that, and evaluation."""
