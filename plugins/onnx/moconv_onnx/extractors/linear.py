"""Products of matrices."""

from collections.abc import Sequence

from moconv import ConversionError, ops
from moconv.graph import Value
from moconv.lowerings.basics import along, arange, full, size, sizes, slice_axis, vector
from moconv.lowerings.loops import Step, loop, trace_loop
from moconv.lowerings.ranking import argmax_or_argmin
from moconv.plugin import Extractors

extractor = Extractors()


@extractor("MatMul")
def matmul(a: Value, b: Value) -> Value:
    return a @ b


@extractor("Gemm")
def gemm(
    a: Value,
    b: Value,
    c: Value | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: bool = False,
    transB: bool = False,
    broadcast: bool = True,  # before opset 7, without it, c had to have the full shape already
) -> Value:
    if not a.type.is_float and (alpha % 1 or beta % 1):
        raise ConversionError("a fractional alpha or beta is not supported for integers")
    y = ops.MatMul(a, b, transpose_a=transA, transpose_b=transB)
    y = y if alpha == 1 else y * alpha
    if c is None or beta == 0:
        return y
    return y + (c if beta == 1 else c * beta)


@extractor("Einsum", since=12)
def einsum(first: Value, *others: Value, equation: str) -> Value:
    return ops.Einsum(first, *others, equation=equation)


@extractor("Det", since=11)
def det(x: Value) -> Value:
    """Gaussian elimination, which drops a row and a column at each step."""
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
