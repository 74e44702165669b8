"""Readers and writers. A reader returns a valid value or raises InputError."""
