"""Domain types and constants. Lengths are in Å, angles in radians, indices from zero."""
