"""Rows of arrays in CSV files: written without loss, and read however people saved them."""
