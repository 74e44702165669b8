"""Loading a command quickly, and how it ends."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from foldlink.core.errors import InputError


def exit_status(error: Exception) -> int:
    """Return 2 if the input or the settings are at fault, and otherwise 1."""
    return 2 if isinstance(error, InputError) else 1


@contextmanager
def lasting_objects() -> Iterator[None]:
    """Keep the garbage collector away from what the block makes, such as imported modules.

    It would visit them again and again: for a fifth of the time that imports take, at exit, and in
    a server for a pause of 0.1 s at each full collection.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
