"""The compiled core of assembly. A pose is a (3, 4) matrix: a rotation, then a translation."""
