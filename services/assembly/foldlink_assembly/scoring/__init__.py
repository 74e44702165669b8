"""Scoring weighs poses by their interfaces and their restraints. Energies are in kT."""
