"""This machine: its cores, caches, memory, accelerators and signals."""
