"""Calling Foldlink's services, on a server or started for the occasion."""
