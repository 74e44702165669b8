"""From the rows of a crosslink table to residues: matching proteins, numbering, and fates."""
