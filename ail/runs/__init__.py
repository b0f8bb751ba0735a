"""The run directory. Nothing here imports JAX or MuJoCo, so results open on any machine."""
