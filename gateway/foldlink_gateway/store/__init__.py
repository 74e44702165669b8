"""The job store: what the gateway keeps in SQLite or PostgreSQL."""
