"""What every server shares: serving, access, artifacts, slots, errors, logs and metrics."""
