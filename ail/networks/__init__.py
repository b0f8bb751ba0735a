"""Flax modules. Every layer is named by hand, because weights are stored under those names."""
