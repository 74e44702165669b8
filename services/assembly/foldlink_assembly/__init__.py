"""The assembly tier: subunits and crosslinks become ranked complexes."""
