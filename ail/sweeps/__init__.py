"""Sweeps: from a file to trials, to a stored plan, to jobs on an executor."""
