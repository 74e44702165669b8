"""IMPROVISeD: poses from the crosslinks alone, by localization and registration."""
