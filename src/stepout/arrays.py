"""Names for the arrays that pass between the layers."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import LinearOperator

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Int: TypeAlias = "int | np.integer[Any]"
"""A compiled loop may pass a NumPy scalar, so that its callee is compiled for one type alone."""
Float: TypeAlias = "float | np.floating[Any]"
Bools: TypeAlias = NDArray[np.bool_]
Sparse: TypeAlias = "csr_array[Any, tuple[int, int]]"
Operator: TypeAlias = "Sparse | LinearOperator[np.float64]"
"""This is a matrix, or whatever multiplies a vector as one does."""
