"""The runs behind the published scores, and the tables that the manual makes of them."""
