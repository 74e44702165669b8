"""Refinement makes atoms of the best poses."""
