"""SIMD vectors for numba: `LANES` adjacent numbers of a matrix's row, held in registers.

LLVM vectorises a loop in steps longer than a row of 32, which leaves all the work to its scalar
remainder. So the loops over rows use these functions. Matrices are C-contiguous float32, or uint16
that holds bfloat16: the upper half of each float32. In registers, both are float32.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from stepout.arrays import Floats

LANES = 32
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT32 = ir.IntType(32)
_WORDS = ir.VectorType(_INT32, LANES)
_BYTES_PER_CACHE_LINE = 64


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
_LANES = _Lanes()
typed_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


def call_llvm(builder: Any, name: str, returns: Any, *args: Any, **flags: Any) -> Any:
    """Emit a call of one of LLVM's own functions."""
    kind = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args, **flags)


def copies(builder: Any, value: Any, count: int = LANES) -> Any:
    """Emit a vector that holds this value `count` times."""
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, count)(None))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, Any, Any]:
    """Return a pointer to x[row, column], whether all lanes lie within the row, and which do."""
    array, (row, column) = (
        context.make_array(signature.args[0])(context, builder, args[0]),
        args[1:3],
    )
    width = builder.extract_value(array.shape, 1)
    start = builder.gep(array.data, [builder.add(builder.mul(row, width), column)])
    remaining = builder.trunc(builder.sub(width, column), _INT32)
    lanes = ir.VectorType(_INT32, LANES)(list(range(LANES)))
    return (
        builder.bitcast(
            start, ir.VectorType(context.get_data_type(signature.args[0].dtype), LANES).as_pointer()
        ),
        builder.icmp_signed(">=", remaining, _INT32(LANES)),
        builder.icmp_signed("<", lanes, copies(builder, remaining)),
    )


def _stored(x: Any) -> tuple[Any, str, int]:
    """Return LLVM's type of a vector as this matrix stores it, its name, and a number's bytes."""
    if x.dtype == types.uint16:
        return ir.VectorType(ir.IntType(16), LANES), f"v{LANES}i16", 2
    return _VECTOR, f"v{LANES}f32", 4


@typed_intrinsic
def load(_: Any, x: Any, row: Any, column: Any) -> Any:
    """Return x[row, column : column + LANES], with zeros past the row's end."""
    kind, name, size = _stored(x)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        at, whole, mask = _address(context, builder, signature, args)
        value, partly = cgutils.alloca_once(builder, kind), f"llvm.masked.load.{name}.p0"
        with builder.if_else(whole, likely=True) as (plain, masked):
            with plain:
                builder.store(builder.load(at, align=size), value)
            with masked:
                builder.store(
                    call_llvm(builder, partly, kind, at, _INT32(size), mask, kind(None)), value
                )
        if kind is _VECTOR:
            return builder.load(value)
        widened = builder.zext(builder.load(value), _WORDS)
        return builder.bitcast(builder.shl(widened, _WORDS([16] * LANES)), _VECTOR)

    return _LANES(x, types.intp, types.intp), emit


@typed_intrinsic
def store(_: Any, x: Any, row: Any, column: Any, value: Any) -> Any:
    """Write a vector to x[row, column : column + LANES], as far as the row goes."""
    kind, name, size = _stored(x)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        at, whole, mask = _address(context, builder, signature, args)
        vector, partly = args[3], f"llvm.masked.store.{name}.p0"
        if kind is not _VECTOR:
            rounded = builder.add(builder.bitcast(vector, _WORDS), _WORDS([2**15] * LANES))
            vector = builder.trunc(builder.lshr(rounded, _WORDS([16] * LANES)), kind)
        with builder.if_else(whole, likely=True) as (plain, masked):
            with plain:
                builder.store(vector, at, align=size)
            with masked:
                call_llvm(builder, partly, ir.VoidType(), vector, at, _INT32(size), mask)

    return types.void(x, types.intp, types.intp, _LANES), emit


@typed_intrinsic
def prefetch(_: Any, x: Any, row: Any, column: Any) -> Any:
    """Start a later `load`. Rows are read in no order, so the loops mostly wait for memory."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        at = builder.bitcast(_address(context, builder, signature, args)[0], ir.PointerType(_INT32))
        for offset in range(0, LANES * _stored(x)[2], _BYTES_PER_CACHE_LINE):
            line = builder.gep(at, [_INT32(offset // 4)])
            # For reading, into every cache level, as data.
            call_llvm(
                builder, "llvm.prefetch.p0", ir.VoidType(), line, _INT32(0), _INT32(3), _INT32(1)
            )

    return types.void(x, types.intp, types.intp), emit


@typed_intrinsic
def broadcast(_: Any, value: Any) -> Any:
    """Return a vector with this value in every lane."""
    return _LANES(types.float32), lambda _, builder, __, args: copies(builder, args[0])


@typed_intrinsic
def add_product(_: Any, to: Any, left: Any, right: Any) -> Any:
    """Return to + left · right, lane by lane."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return call_llvm(builder, f"llvm.fmuladd.v{LANES}f32", _VECTOR, *args[1:], args[0])

    return _LANES(_LANES, _LANES, _LANES), emit


@typed_intrinsic
def lane_sum(_: Any, value: Any) -> Any:
    """Return the sum of a vector's lanes."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        name, zero = f"llvm.vector.reduce.fadd.v{LANES}f32", ir.FloatType()(0)
        return call_llvm(builder, name, zero.type, zero, args[0], fastmath=("reassoc", "nsz"))

    return types.float32(_LANES), emit


@typed_intrinsic
def any_above(_: Any, value: Any, floor: Any) -> Any:
    """Return whether any lane is greater than `floor`."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        above = builder.fcmp_ordered(">", args[0], copies(builder, args[1]))
        return call_llvm(builder, f"llvm.vector.reduce.or.v{LANES}i1", ir.IntType(1), above)

    return types.boolean(_LANES, types.float32), emit


@typed_intrinsic
def load_bytes(_: Any, x: Any, row: Any, column: Any) -> Any:
    """Return x[row, column : column + LANES] of an int8 matrix, all of which must exist."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        at = _address(context, builder, signature, args)[0]
        at = builder.bitcast(at, ir.VectorType(ir.IntType(8), LANES).as_pointer())
        return builder.sitofp(builder.load(at, align=1), _VECTOR)

    return _LANES(x, types.intp, types.intp), emit


@njit(inline="always")
def prefetch_row(x: Floats, row: Any) -> None:
    """Start to read a whole row, which a later step of the loop will need."""
    for column in range(0, x.shape[1], LANES):
        prefetch(x, row, column)
