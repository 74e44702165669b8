"""The options of a job. `declarations` has one entry for each, and `kinds` their types of value."""
