"""The verdict's sentences on a map, motions, conformers, states and copies."""
