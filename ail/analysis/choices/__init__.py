"""The study's analysis: which of a sweep's choices matter, and what each value makes possible."""

from ail.analysis.choices.sample import Sample

__all__ = ["Sample"]
