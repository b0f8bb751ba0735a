"""A run's settings: their sections, presets, checks, and resolving what they leave open."""
