"""Sixteen floats as one value, for kernels that must keep their sums in the processor's registers.

numba vectorises a long loop by itself, but not the short loops of a small matrix product. A value
of the type `Lanes` is compiled to whatever the processor has: one register of AVX-512, or two of
AVX2. It works with `+`, `-`, `*` and `max`, whose second operand may also be a float32. All of this
exists only inside a kernel.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_MAY_FUSE = ("contract",)  # a product and a sum may become one instruction

# numba has no type annotations. An intrinsic gives its signature, and a function that writes its code.
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic
_LanesType = type("Lanes", (types.Type,), {})
_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


@_intrinsic
def load(_typing: Any, block: Any, row: Any) -> Any:
    """One row of a contiguous float32 array whose shape is (rows, LANES)."""

    def write(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, block, *values), align=4)

    return _lanes(block, types.intp), write


@_intrinsic
def store(_typing: Any, block: Any, row: Any, lanes: Any) -> Any:
    """Overwrite one row of such an array."""

    def write(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, block, *values[:2]), align=4)

    return types.void(block, types.intp, _lanes), write


@_intrinsic
def zeros(_typing: Any) -> Any:
    """Lanes that all hold 0."""
    return _lanes(), lambda *_: _VECTOR(None)


def _address(context: Any, builder: Any, kind: Any, block: Any, row: Any) -> Any:
    first = context.make_array(kind)(context, builder, block).data
    offset = builder.mul(row, row.type(LANES))
    return builder.bitcast(builder.gep(first, [offset]), _VECTOR.as_pointer())


def _in_every_lane(builder: Any, number: Any) -> Any:
    index = ir.IntType(32)
    in_first = builder.insert_element(_VECTOR(None), number, index(0))
    return builder.shuffle_vector(in_first, in_first, ir.VectorType(index, LANES)(None))


def _define(function: Callable[..., Any], instruction: Callable[[Any, Any, Any], Any]) -> None:
    """Make a Python function of two operands compile to an instruction, if the first is Lanes."""

    @_intrinsic
    def apply(_typing: Any, left: Any, right: Any) -> Any:
        def write(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            second = values[1] if right == _lanes else _in_every_lane(builder, values[1])
            return instruction(builder, values[0], second)

        return _lanes(left, right), write

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the signatures
        if left == _lanes and right in (_lanes, types.float32):
            return lambda left, right: apply(left, right)
        return None

    overload(function)(choose)


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_MAY_FUSE))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_MAY_FUSE))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_MAY_FUSE))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
