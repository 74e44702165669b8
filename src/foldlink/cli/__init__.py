"""The foldlink command."""
