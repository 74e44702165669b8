"""Crosslink tables, in the formats that search engines and modelling tools write."""
