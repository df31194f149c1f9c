"""Square matrices in the last two axes."""

from collections.abc import Sequence

from moconv import ops
from moconv.graph import Value
from moconv.lowerings.basics import (
    along,
    arange,
    cast,
    concat,
    full,
    shape_of,
    size,
    sizes,
    slice_axis,
    vector,
)
from moconv.lowerings.loops import Step, loop, trace_loop
from moconv.lowerings.ranking import argmax_or_argmin


def identity(rows: Value | int, columns: Value | int) -> Value:
    """Booleans that are true on the diagonal."""
    return ops.Equal(ops.Unsqueeze(arange(rows), [1]), arange(columns))


def determinant(x: Value) -> Value:
    """By Gaussian elimination, which drops a row and a column at each step."""
    matrices = ops.Reshape(x, vector(-1, sizes(x, [-2, -1])))
    initial = [matrices, full(sizes(matrices, [0]), 1, x.type)]
    (last, y), _ = loop(trace_loop(_eliminate, initial, []), initial, [], size(x, -1) - 1)
    return ops.Reshape(y * ops.Reshape(last, [-1]), sizes(x, range(x.rank - 2)))


def _eliminate(number: Value, carried: Sequence[Value], kept: Sequence[Value]) -> Step:
    a, product = carried
    best = argmax_or_argmin(ops.Abs(slice_axis(a, 2, 0, 1)), 1, "max")
    is_best = ops.Equal(along(arange(size(a, 1)), 1, 3), best)
    row = ops.ReduceSum(ops.Select(is_best, a, 0), [1], keep_dims=True)
    others = slice_axis(ops.Select(is_best, slice_axis(a, 1, 0, 1), a), 1, 1)
    pivot = slice_axis(row, 2, 0, 1)
    factors = slice_axis(others, 2, 0, 1) / ops.Select(ops.Equal(pivot, 0), 1, pivot)
    signed = ops.Reshape(ops.Select(best > 0, -pivot, pivot), [-1])
    return Step([slice_axis(others - factors * row, 2, 1), product * signed])


def inverse(x: Value) -> Value:
    """By Gauss-Jordan elimination. A singular matrix gives infinities or NaN."""
    matrices, count = ops.Reshape(x, vector(-1, sizes(x, [-2, -1]))), size(x, -1)
    ones = ops.Broadcast(cast(identity(count, count), x.type), shape_of(matrices))
    initial = [concat([matrices, ones], 2)]
    (y,), _ = loop(trace_loop(_clear_column, initial, []), initial, [], count)
    return ops.Reshape(slice_axis(y, 2, count), shape_of(x))


def _clear_column(number: Value, carried: Sequence[Value], kept: Sequence[Value]) -> Step:
    (a,) = carried
    at, rows = vector(number), along(arange(size(a, 1)), 1, 3)
    best = argmax_or_argmin(ops.Select(rows < at, -1, ops.Abs(ops.Gather(a, at, 2))), 1, "max")
    is_best = ops.Equal(rows, best)
    row = ops.ReduceSum(ops.Select(is_best, a, 0), [1], keep_dims=True)
    row, a = row / ops.Gather(row, at, 2), ops.Select(is_best, ops.Gather(a, at, 1), a)
    return Step([ops.Select(ops.Equal(rows, at), row, a - ops.Gather(a, at, 2) * row)])
