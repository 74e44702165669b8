"""The output of the servers that tests start, kept so that the report of a failure can show it."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

_SHOWN = 6000  # Characters, from the end of each.
_open, _closed = {}, []


@contextmanager
def kept_log(title):
    """Give a file for a process to write to."""
    with tempfile.NamedTemporaryFile() as file:
        _open[file.name] = title
        try:
            yield file
        finally:
            keep(_open.pop(file.name), _read(file.name))


def keep(title, text):
    """Show some output if the test that is running fails."""
    _closed.append((title, text))


def forget_closed():
    _closed.clear()


def sections():
    """Return the title and the end of each log that is open, or was during this test."""
    logs = [*_closed, *((title, _read(name)) for name, title in list(_open.items()))]
    return [(title, text[-_SHOWN:]) for title, text in logs if text]


def _read(name):
    return Path(name).read_text(errors="replace")
