"""Compiled loops over backbone torsions, which folding and the rebuilding of segments share."""
