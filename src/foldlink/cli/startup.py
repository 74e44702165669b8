"""Loading a command quickly."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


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
