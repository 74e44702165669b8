"""The folding tier: distributions become ranked chains."""
