"""A screen after it has run: how likely each pair is, the tables, and the overview page."""
