"""The name under which tests/benchmark imports `reference.stored`."""

from reference import stored

__all__ = ["stored"]
