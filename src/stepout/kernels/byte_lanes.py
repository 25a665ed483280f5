"""SIMD vectors for numba that multiply bytes: `BYTE_LANES` sums of 16 bits, held in registers.

A processor multiplies up to four times as many bytes as floats in a cycle. The sums wrap around,
so one that ends within 16 bits is right, whatever it passed through.
"""

import platform
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from stepout.kernels.lanes import call_llvm, copies, typed_intrinsic

BYTE_LANES = 64
LARGEST_CODE = 90
"""Two products of a byte within ± this and one within 0 and twice this add up within 16 bits."""
_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
_INT16, _INT32 = ir.IntType(16), ir.IntType(32)
_SHORTS, _INTS = ir.VectorType(_INT16, BYTE_LANES), ir.VectorType(_INT32, BYTE_LANES)


class _Shorts(types.Type):
    def __init__(self) -> None:
        super().__init__("Shorts")


register_model(_Shorts)(lambda manager, kind: models.PrimitiveModel(manager, kind, _SHORTS))
_LANES = _Shorts()


def _repeated(builder: Any, value: Any) -> Any:
    """Fill a vector with copies of an integer of 16 or 32 bits."""
    return builder.bitcast(copies(builder, value, BYTE_LANES * 16 // value.type.width), _SHORTS)


def _row(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Return a pointer to x[row], where x is a C-contiguous matrix whose rows are one vector."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.gep(builder.bitcast(array.data, _SHORTS.as_pointer()), [args[1]])


@typed_intrinsic
def load_row(_: Any, x: Any, row: Any) -> Any:
    """Return a row of a matrix that has two bytes for each lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_row(context, builder, signature, args), align=1)

    return _LANES(x, types.intp), emit


@typed_intrinsic
def store_row(_: Any, x: Any, row: Any, value: Any) -> Any:
    """Write a vector to a row of an int16 matrix that is BYTE_LANES wide."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _row(context, builder, signature, args), align=1)

    return types.void(x, types.intp, _LANES), emit


@typed_intrinsic
def repeat(_: Any, value: Any) -> Any:
    """Return a vector with this value in every lane."""
    return _LANES(types.int16), lambda _, builder, __, args: _repeated(builder, args[0])


def _pair_products_on_x86(builder: Any, unsigned: Any, signed: Any) -> Any:
    """Clamp the sums, which changes none, so that LLVM sees the one instruction `pmaddubsw`."""

    def half(pairs: Any, first: int) -> Any:
        every = builder.bitcast(pairs, ir.VectorType(ir.IntType(8), 2 * BYTE_LANES))
        return builder.shuffle_vector(every, every, _INTS(list(range(first, 2 * BYTE_LANES, 2))))

    products = (
        builder.mul(builder.zext(half(unsigned, k), _INTS), builder.sext(half(signed, k), _INTS))
        for k in (0, 1)
    )
    sums = builder.add(*products)
    for name, limit in (("smax", -(2**15)), ("smin", 2**15 - 1)):
        limits = _INTS([limit] * BYTE_LANES)
        sums = call_llvm(builder, f"llvm.{name}.v{BYTE_LANES}i32", _INTS, sums, limits)
    return builder.trunc(sums, _SHORTS)


def _pair_products(builder: Any, unsigned: Any, signed: Any) -> Any:
    """Multiply in 16 bits, which every processor does at twice the speed of floats."""
    eight = _SHORTS([8] * BYTE_LANES)

    def upper_products(left: Any, right: Any) -> Any:
        return builder.mul(builder.lshr(left, eight), builder.ashr(right, eight))

    lower = upper_products(builder.shl(unsigned, eight), builder.shl(signed, eight))
    return builder.add(lower, upper_products(unsigned, signed))


@typed_intrinsic
def add_pair_products(_: Any, to: Any, pairs: Any, weights: Any) -> Any:
    """Return to + a·x + b·y, where each lane of `pairs` holds two unsigned bytes a and b.

    `weights` has the signed bytes x, y, x, y, for 32 bits are the cheapest to spread over a vector.
    """

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        products = _pair_products_on_x86 if _IS_X86 else _pair_products
        return builder.add(args[0], products(builder, args[1], _repeated(builder, args[2])))

    return _LANES(_LANES, _LANES, types.int32), emit


@typed_intrinsic
def lanes_above(_: Any, value: Any, floor: Any) -> Any:
    """Return an integer that has bit k set if lane k is greater than `floor`."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        above = builder.icmp_signed(">", args[0], _repeated(builder, args[1]))
        return builder.bitcast(above, ir.IntType(BYTE_LANES))

    return types.int64(_LANES, types.int16), emit


@typed_intrinsic
def first_lane(_: Any, bits: Any) -> Any:
    """Return the number of the lowest bit that is set."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(
        args[0], ir.IntType(1)(0)
    )
