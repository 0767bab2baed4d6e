"""Finding nearest centres in 16-bit integers, with a proof for each point that rounding did not change the answer.

x86 processors multiply these twice as fast as floats, and here the running maximum never leaves the registers.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.registry import cpu_target

from anticipation.core import Array
from anticipation.features.trajectories.simd import intrinsic

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
AVAILABLE = "+avx2" in _FEATURES
"""Whether this processor has the instruction that the search is built on."""

# It multiplies the two 16-bit numbers of each lane with those of another vector, and adds the two products.
_INSTRUCTION, _LANES, _VECTORS = (
    ("llvm.x86.avx512.pmaddw.d.512", 16, 4) if "+avx512bw" in _FEATURES else ("llvm.x86.avx2.pmadd.wd", 8, 2)
)
# The sums of this many points with this many centres fill half of the vector registers.
_POINTS, _CENTRES = _LANES * _VECTORS, 4
# No vector is longer, so that a score, its product less half a centre's square, stays within 32 bits.
_LONGEST = 32_000
_LOWEST = -(2**31)
_INT = ir.IntType(32)
_SUMS, _PAIRS = ir.VectorType(_INT, _LANES), ir.VectorType(ir.IntType(16), 2 * _LANES)


def _repeated(builder: ir.IRBuilder, number: ir.Value) -> ir.Value:
    first = builder.insert_element(_SUMS(ir.Undefined), number, _INT(0))
    return builder.shuffle_vector(first, first, _SUMS(None))


def _add_products(builder: ir.IRBuilder, total: ir.Value, *factors: ir.Value) -> None:
    multiply = cgutils.get_or_insert_function(builder.module, ir.FunctionType(_SUMS, [_PAIRS, _PAIRS]), _INSTRUCTION)
    products = builder.call(multiply, [builder.bitcast(factor, _PAIRS) for factor in factors])
    builder.store(builder.add(builder.load(total), products), total)


def _rank(builder: ir.IRBuilder, score: ir.Value, centre: ir.Value, standing: Sequence[ir.Value]) -> None:
    best, second, winner = map(builder.load, standing)
    wins = builder.icmp_signed(">", score, best)
    loser = builder.select(wins, best, score)
    second = builder.select(builder.icmp_signed(">", loser, second), loser, second)
    updated = builder.select(wins, score, best), second, builder.select(wins, centre, winner)
    for value, place in zip(updated, standing, strict=True):
        builder.store(value, place)


@intrinsic
def _scan(_: Any, points: Any, centres: Any, biases: Any, leaders: Any) -> Any:
    """Fill `leaders`, of shape (3, _POINTS), with each point's best score, its runner-up, and the best centre.

    `points` has shape (pairs, _POINTS) and `centres` (count, pairs), with two numbers to an entry.
    """

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> None:
        arrays = [
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, values, strict=True)
        ]
        points, centres, biases, leaders = (array.data for array in arrays)
        points, leaders = (builder.bitcast(data, _SUMS.as_pointer()) for data in (points, leaders))
        count, pairs = cgutils.unpack_tuple(builder, arrays[1].shape)
        index = count.type

        def load(data: ir.Value, row: ir.Value, width: ir.Value, column: ir.Value) -> ir.Value:
            return builder.load(builder.gep(data, [builder.add(builder.mul(row, width), column)]), align=4)

        def variables(value: ir.Value, count: int) -> list[ir.Value]:
            return [cgutils.alloca_once_value(builder, value) for _ in range(count)]

        standings = [variables(_SUMS([_LOWEST] * _LANES), 3) for _ in range(_VECTORS)]
        with cgutils.for_range_slice(builder, index(0), count, index(_CENTRES)) as (first, _):
            rows = [builder.add(first, index(step)) for step in range(_CENTRES)]
            sums = [variables(_repeated(builder, load(biases, row, index(1), index(0))), _VECTORS) for row in rows]
            with cgutils.for_range(builder, pairs) as loop:
                columns = [load(points, loop.index, index(_VECTORS), index(part)) for part in range(_VECTORS)]
                for row, totals in zip(rows, sums, strict=True):
                    pair = _repeated(builder, load(centres, row, pairs, loop.index))
                    for column, total in zip(columns, totals, strict=True):
                        _add_products(builder, total, column, pair)
            for row, totals in zip(rows, sums, strict=True):
                for total, standing in zip(totals, standings, strict=True):
                    _rank(builder, builder.load(total), _repeated(builder, builder.trunc(row, _INT)), standing)
        for place, row in np.ndindex(3, _VECTORS):
            target = builder.gep(leaders, [index(place * _VECTORS + row)])
            builder.store(builder.load(standings[row][place]), target, align=4)

    return types.void(points, centres, biases, leaders), lower


@njit(cache=True, nogil=True)
def _search(blocks: Array, centres: Array, biases: Array, leaders: Array) -> None:
    for block in range(len(blocks)):
        _scan(blocks[block], centres, biases, leaders[block])


def _paired(vectors: Array, multiple: int) -> Array:
    """Rounded, two numbers to an int32, and padded with zeros to a multiple of rows."""
    count, width = vectors.shape
    rounded = np.zeros((count + -count % multiple, width + width % 2), np.int16)
    np.rint(vectors, out=rounded[:count, :width], casting="unsafe")
    return rounded.view(np.int32)


def rounded_search(points: Array, centres: Array) -> tuple[Array, Array]:
    """Each point's nearest centre, and whether rounding leaves that in doubt. Both have shape (points,)."""
    middle = centres.mean(axis=0)
    points, centres = points - middle, centres - middle
    lengths, radii = (np.sqrt(np.einsum("ij,ij->i", each, each)).astype(np.float64) for each in (points, centres))
    longest = np.max([lengths.max(), radii.max()])
    if not 1e-15 < longest < np.inf:
        return np.zeros(len(points), np.intp), np.ones(len(points), bool)
    scale = float(_LONGEST / longest)
    points *= scale
    paired = _paired(centres * scale, _CENTRES)
    biases = np.full(len(paired), _LOWEST, np.int32)
    biases[: len(centres)] = -((radii * scale) ** 2) / 2
    blocks = _paired(points, _POINTS).reshape(-1, _POINTS, paired.shape[1]).transpose(0, 2, 1).copy()
    leaders = np.empty((len(blocks), 3, _POINTS), np.int32)
    _search(blocks, paired, biases, leaders)
    best, second, winner = leaders.transpose(1, 0, 2).reshape(3, -1)[:, : len(points)].astype(np.intp)
    # Rounding moves a vector by `slip` at most, which bounds the error of each of the two scores. The tenth to
    # spare covers that of the float32 arithmetic above.
    slip = 0.55 * points.shape[1] ** 0.5
    return winner, best - second <= 2 * slip * ((lengths + radii.max()) * scale + slip)
