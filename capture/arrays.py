"""The array types of every stage."""

import numpy as np
from numpy.typing import NDArray

type F32 = NDArray[np.float32]
type F64 = NDArray[np.float64]
type Ints = NDArray[np.int32]
