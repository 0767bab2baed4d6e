"""Vectors of eight float32 for numba kernels, which LLVM lowers to AVX, SSE or NEON as the machine allows.

LLVM does not vectorise loops that touch many rows of many arrays, so the kernels spell their vectors out. The
operators + - * / work on vectors and numbers alike. Nothing here checks bounds.

numba notices a change only in a kernel's own file: after editing this one, delete the package's `__pycache__`.
"""

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from anticipation.core import Array

LANES = 8
Vector: TypeAlias = Any

kernel: Any = njit(cache=True, nogil=True, error_model="numpy")
# Only kernels call these, so Python wrappers would be compiled for nothing.
_UNWRAPPED: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
inlined: Any = njit(forceinline=True, error_model="numpy", **_UNWRAPPED)
# An intrinsic is defined with one more argument than it is called with, which type checkers cannot follow.
intrinsic: Any = extending.intrinsic

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)


def aligned(*shape: int) -> Array:
    """An empty float32 array that starts on a cache line: a vector that straddles two is read at half the speed."""
    memory = np.empty(4 * math.prod(shape) + 64, np.uint8)
    return np.ndarray(shape, np.float32, memory, -ctypes.addressof(ctypes.c_char.from_buffer(memory.data)) % 64)


class _VectorType(types.Type):
    pass


_vector = _VectorType("float32x8")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: types.Type) -> None:
        super().__init__(manager, kind, _FLOATS)


def _shuffle(builder: ir.IRBuilder, first: ir.Value, second: ir.Value, lanes: list[int]) -> ir.Value:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, LANES), lanes))


def _operands(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> list[ir.Value]:
    """The arguments as vectors, with a number repeated in every lane."""
    vectors = []
    for value, kind in zip(values, signature.args, strict=True):
        if kind != _vector:
            number = context.cast(builder, value, kind, types.float32)
            value = builder.insert_element(_FLOATS(ir.Undefined), number, _INT(0))
            value = _shuffle(builder, value, value, [0] * LANES)
        vectors.append(value)
    return vectors


def _lowering(emit: Callable[..., ir.Value]) -> Callable[..., ir.Value]:
    return lambda context, builder, signature, values: emit(builder, *_operands(context, builder, signature, values))


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    type_callable(function)(lambda _: lambda a, b: _vector if _vector in (a, b) else None)
    lowering = _lowering(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))
    for kinds in (_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType):
        lower_builtin(function, *kinds)(lowering)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)


def _unary(name: str) -> Any:
    def emit(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v8f32"), [value])

    return intrinsic(lambda _, value: (_vector(value), _lowering(emit)))


def _if_less(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, then: ir.Value, otherwise: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _minimum(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return _if_less(builder, a, b, a, b)


def _maximum(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return _if_less(builder, b, a, a, b)


absolute, floor, sqrt = _unary("fabs"), _unary("floor"), _unary("sqrt")


@intrinsic
def repeat(_: Any, number: Any) -> Any:
    """A vector with `number` in every lane."""
    return _vector(number), _lowering(lambda _, value: value)


@intrinsic
def lane_numbers(_: Any) -> Any:
    """The vector 0, 1, ... 7."""
    return _vector(), lambda *_: _FLOATS([float(lane) for lane in range(LANES)])


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if a < b else otherwise`."""
    return _vector(a, b, then, otherwise), _lowering(_if_less)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    """The smaller in each lane; `b` where `a` is NaN."""
    return _vector(a, b), _lowering(_minimum)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The larger in each lane; `b` where `a` is NaN."""
    return _vector(a, b), _lowering(_maximum)


def _address(context: Any, builder: ir.IRBuilder, kind: types.Array, array: ir.Value, index: ir.Value) -> ir.Value:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), ir.VectorType(data.type.pointee, LANES).as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Eight elements of a C-contiguous float32 or uint8 array, from the flat `index` on."""

    def lower(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> ir.Value:
        loaded = builder.load(_address(context, builder, array, *values), align=1)
        return loaded if array.dtype == types.float32 else builder.uitofp(loaded, _FLOATS)

    return (_vector(array, types.intp), lower) if array.is_c_contig else None


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write to a C-contiguous array from the flat `index` on, truncating if it holds integers and not float32."""

    def lower(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> None:
        address = _address(context, builder, array, *values[:2])
        value = values[2] if array.dtype == types.float32 else builder.fptosi(values[2], address.type.pointee)
        builder.store(value, address, align=1)

    return (types.none(array, types.intp, vector), lower) if array.is_c_contig else None


@intrinsic
def accumulate(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Add the truncated lanes to a C-contiguous int32 array from the flat `index` on, wrapping on overflow."""

    def lower(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> None:
        address = _address(context, builder, array, *values[:2])
        addend = builder.fptosi(values[2], address.type.pointee)
        builder.store(builder.add(builder.load(address, align=1), addend), address, align=1)

    return types.none(array, types.intp, vector), lower


@intrinsic
def integer_sum(_: Any, array: Any, index: Any) -> Any:
    """The sum of 16 elements of a C-contiguous int32 array from the flat `index` on, wrapping on overflow."""

    def lower(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> ir.Value:
        address = _address(context, builder, array, *values)
        value = builder.add(builder.load(address, align=1), builder.load(builder.gep(address, [_INT(1)]), align=1))
        for distance in 4, 2, 1:
            value = builder.add(value, _shuffle(builder, value, value, [lane ^ distance for lane in range(LANES)]))
        return builder.extract_element(value, _INT(0))

    return types.int32(array, types.intp), lower


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for the cache line at a flat `index` ahead of need. It may lie outside the array."""

    def lower(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> None:
        address = builder.bitcast(_address(context, builder, array, *values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        read, second_level, data = _INT(0), _INT(2), _INT(1)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, read, second_level, data])

    return types.none(array, types.intp), lower


@intrinsic
def transposed(_: Any, rows: Any) -> Any:
    """The columns of a tuple of eight vectors."""

    def lower(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> ir.Value:
        vectors = cgutils.unpack_tuple(builder, values[0])
        # These three rounds are the shuffles that AVX does in one instruction each.
        for distance, low, high in (
            (1, [0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]),
            (2, [0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]),
            (4, [0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]),
        ):
            vectors = [
                _shuffle(builder, vectors[row & ~distance], vectors[row | distance], high if row & distance else low)
                for row in range(LANES)
            ]
        return context.make_tuple(builder, rows, [vectors[row] for row in (0, 2, 1, 3, 4, 6, 5, 7)])

    return rows(rows), lower


@inlined
def load_transposed(array: Array, at: int, stride: int) -> tuple[Vector, ...]:
    """The columns of the eight vectors that start `stride` apart."""
    return transposed(
        (
            load(array, at),
            load(array, at + stride),
            load(array, at + 2 * stride),
            load(array, at + 3 * stride),
            load(array, at + 4 * stride),
            load(array, at + 5 * stride),
            load(array, at + 6 * stride),
            load(array, at + 7 * stride),
        )
    )


def _merge(builder: ir.IRBuilder, first: list[ir.Value], second: list[ir.Value]) -> list[ir.Value]:
    """Batcher's odd-even merge."""
    if not first or not second:
        return first + second
    if len(first) == len(second) == 1:
        return [_minimum(builder, *first, *second), _maximum(builder, *first, *second)]
    even, odd = _merge(builder, first[::2], second[::2]), _merge(builder, first[1::2], second[1::2])
    result = even[:1]
    for rank in range(len(even)):
        result += _merge(builder, odd[rank : rank + 1], even[rank + 1 : rank + 2])
    return result


@intrinsic
def merged(_: Any, first: Any, second: Any) -> Any:
    """Merge two tuples of vectors that are sorted in each lane. Ranks that are never read cost nothing."""
    result = types.UniTuple(_vector, len(first) + len(second))

    def lower(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> ir.Value:
        tuples = [cgutils.unpack_tuple(builder, value) for value in values]
        return context.make_tuple(builder, result, _merge(builder, *tuples))

    return result(first, second), lower
