"""Proteins atom by atom, for folding and assembly: chemistry, packing and force fields."""
