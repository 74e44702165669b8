"""Array types. Shapes and units are given where arrays are passed."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Vector: TypeAlias = tuple[float, float, float]  # What compiled code keeps in registers.
