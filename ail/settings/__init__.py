"""Typed settings: how they are declared, layered, checked and written out."""
