"""The compiled loops of assembly, which work on flat arrays.

A transform is a (3, 4) matrix: a rotation, and then a translation in Å. A pose is one transform for
each rigid body, (n_bodies, 3, 4). Of two bodies in contact, the larger is the receptor, whose field
is tabulated on a grid, and the smaller is the ligand, whose atoms are looked up in that grid.
"""
