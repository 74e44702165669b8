"""What every server shares: serving, artifacts, slots, errors and metrics."""
