"""What makes runs comparable: protocols and the score. Nothing here imports JAX or MuJoCo."""
