"""Reading a row of signed bytes into the SIMD vectors of `lanes`."""

from typing import Any

from llvmlite import ir
from numba import types

from stepout.kernels.lanes import _LANES, _VECTOR, LANES, _address, _intrinsic


@_intrinsic
def load_bytes(_: Any, x: Any, row: Any, column: Any) -> Any:
    """Return x[row, column : column + LANES] of an int8 matrix, all of which must exist."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        at = _address(context, builder, signature, args)[0]
        at = builder.bitcast(at, ir.VectorType(ir.IntType(8), LANES).as_pointer())
        return builder.sitofp(builder.load(at, align=1), _VECTOR)

    return _LANES(x, types.intp, types.intp), emit
