"""The kinds of array that learning works with."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]

BLANK = -1  # among labels' numbers: no answer, or no truth
