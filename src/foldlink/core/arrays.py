"""Array types. Shapes and units are given where arrays are passed."""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Vector: TypeAlias = tuple[float, float, float]  # What compiled code keeps in registers.

# Makes a float32 constant for a compiled loop, which a plain float would widen.
single: Callable[[float], float] = cast(Any, np.float32)
