"""What a result says of a map, motions, conformers, states and copies."""
