"""The compiled loops that lay beads on grids, and read grids at beads."""
