"""How hot loops are compiled, and the vector algebra that they share."""

import functools
import hashlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import is_jitted

from foldlink.core.arrays import Floats, Vector
from foldlink.core.progress import COMPILING

Function = TypeVar("Function", bound=Callable[..., Any])

_INNER: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
_LEAN: Any = {**_INNER, "_nrt": False}
_INLINED: Any = {**_LEAN, "forceinline": True}


class _Announcer(event.Listener):
    """Lets those who wait know when numba compiles. It says nothing of what it only loads."""

    def on_start(self, event: object) -> None:
        COMPILING.begin()

    def on_end(self, event: object) -> None:
        COMPILING.end()


event.register("numba:compile", _Announcer())  # type: ignore[no-untyped-call]


def compiled(function: Function) -> Function:
    """Compile a function that Python calls, without the GIL, and cache it on disk.

    numba's cache notices changes to the function's own file alone. A digest in the name extends
    that to its folder, and to the files from which its module imports compiled functions. Its
    callees must be in those.
    """
    imported = (value for value in function.__globals__.values() if is_jitted(value))
    files = {Path(value.py_func.__code__.co_filename) for value in imported}
    files |= {Path(__file__), *Path(function.__code__.co_filename).parent.glob("*.py")}
    function.__qualname__ += f"_{_digest(frozenset(files))}"
    # No fastmath: it rounds differently when compiled and when cached, so a seed would not repeat.
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def callee(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return cast(Function, numba.njit(**_INNER)(function))


def lean(function: Function) -> Function:
    """As `callee`, for a function that makes no array. It counts no references, which is slow."""
    return cast(Function, numba.njit(**_LEAN)(function))


def inlined(function: Function) -> Function:
    """As `lean`, for a few lines inside a loop that must vectorize."""
    return cast(Function, numba.njit(**_INLINED)(function))


@functools.cache
def _digest(files: frozenset[Path]) -> str:
    return hashlib.sha256(b"".join(sorted(path.read_bytes() for path in files))).hexdigest()[:12]


@inlined
def add(a: Vector, b: Vector, factor: float) -> Vector:
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@inlined
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def scale(a: Vector, factor: float) -> Vector:
    return factor * a[0], factor * a[1], factor * a[2]


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def unit(a: Vector) -> Vector:
    return scale(a, 1 / math.sqrt(dot(a, a)))


@inlined
def get(array: Floats, row: int | np.uint64, column: int = 0) -> Vector:
    """Read three adjacent values of a row."""
    return array[row, column], array[row, column + 1], array[row, column + 2]


@inlined
def put(array: Floats, row: int, column: int, value: Vector) -> None:
    array[row, column], array[row, column + 1], array[row, column + 2] = value


@inlined
def accumulate(array: Floats, row: int, column: int, value: Vector) -> None:
    array[row, column] += value[0]
    array[row, column + 1] += value[1]
    array[row, column + 2] += value[2]
