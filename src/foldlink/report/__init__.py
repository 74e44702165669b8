"""The parts of a result that people read."""
