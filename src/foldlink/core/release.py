"""Which release of Foldlink this is."""

import functools
from importlib.metadata import version


@functools.cache
def foldlink_version() -> str:
    """Return the installed version, such as "0.1.0". Finding it takes a millisecond or two."""
    return version("foldlink")
