"""A trained policy as an ONNX file, which runs without ail or JAX. It needs the `export` extra."""
