"""The speed benchmark: its contestants, each in a process of its own, and how they are timed."""
