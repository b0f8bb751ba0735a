"""Native CPU kernels for the MLP, Adam and random numbers. docs/kernels.md describes them."""

from ail.kernels.backend import XLA, Backend, choose, using
from ail.kernels.keys import random_key

__all__ = ["XLA", "Backend", "choose", "random_key", "using"]
