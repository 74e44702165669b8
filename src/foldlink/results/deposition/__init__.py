"""A result folder as IHMCIF, the format of PDB-IHM."""
