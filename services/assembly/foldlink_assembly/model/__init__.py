"""The molecular model: subunits, their rigid bodies, poses of those, and restraints on poses."""
