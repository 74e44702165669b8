"""Sampling proposes poses."""
