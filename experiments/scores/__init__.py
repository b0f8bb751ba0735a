"""The sweeps behind the results page, and the tables and figures that their runs make."""
