"""The runs behind the benchmark's reference results."""
