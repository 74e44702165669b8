"""The compiled loops of refinement."""
