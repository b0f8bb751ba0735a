"""Figures from run directories. Nothing here imports JAX or MuJoCo."""
