"""A screen before it runs: the linked pairs of a study, their structures, and the tasks."""
