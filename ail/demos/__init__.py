"""Demonstrations: where they come from, a file for each format, and which rows are used."""
