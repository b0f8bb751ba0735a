"""Reward sources. A new one is a file here and a line in `ail.config.tables`."""
