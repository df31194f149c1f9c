"""Diagonals, inverses and other operators on single matrices and vectors."""

from moconv import ops
from moconv.graph import Value
from moconv.lowerings import matrices
from moconv.lowerings.basics import (
    cast,
    pad_axis,
    require,
    shape_of,
    size,
    sizes,
    unsqueeze,
    vector,
)
from moconv.lowerings.cumulative import accumulate
from moconv.lowerings.indexing import roll
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_torch.extractors.conventions import Size, as_numbers, promoted, result_type
from moconv_torch.extractors.movement import diagonal_
from moconv_torch.extractors.shaping import movedim

extractor = Extractors(by_name=True)


@extractor("aten.diag_embed")
def diag_embed(x: Value, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Value:
    count = size(x, -1)
    y = ops.Select(matrices.identity(count, count), ops.Unsqueeze(as_numbers(x), [-1]), 0)
    above, below = max(offset, 0), max(-offset, 0)
    return movedim(
        pad_axis(pad_axis(y, -2, below, above), -1, above, below), (-2, -1), (dim1, dim2)
    )


@extractor("aten.diag")
def diag(x: Value, diagonal: int = 0) -> Value:
    return diag_embed(x, diagonal) if x.rank == 1 else diagonal_(x, diagonal)


@extractor("aten.diagflat")
def diagflat(x: Value, offset: int = 0) -> Value:
    return diag_embed(ops.Reshape(x, [-1]), offset)


@extractor("aten.linalg_diagonal")
def linalg_diagonal(A: Value, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Value:
    return diagonal_(A, offset, dim1, dim2)


@extractor("aten.trace")
def trace(x: Value, node: SourceNode) -> Value:
    return ops.ReduceSum(cast(diagonal_(x), result_type(node)), [0])


@extractor("aten.kron")
def kron(x: Value, other: Value) -> Value:
    rank = max(x.rank, other.rank)
    a, b = (unsqueeze(y, range(rank - y.rank)) for y in promoted(x, other))
    y = unsqueeze(a, range(1, 2 * rank, 2)) * unsqueeze(b, range(0, 2 * rank, 2))
    return ops.Reshape(y, shape_of(a) * shape_of(b)) if rank else y


@extractor("aten.linalg_cross")
def linalg_cross(x: Value, other: Value, dim: int = -1) -> Value:
    return roll(x * roll(other, -1, dim) - roll(x, -1, dim) * other, -1, dim)


@extractor("aten.cross")
def cross(x: Value, other: Value, dim: int | None = None) -> Value:
    """The default is the first axis of size 3, so none before it may become that."""
    if dim is None:
        dim = x.dims.index(3)
        x = require(x, ~ops.Equal(sizes(x, range(dim)), 3)) if dim else x
    return linalg_cross(x, other, dim)


@extractor("aten.linalg_det", "aten._linalg_det")
def det(A: Value) -> Value:
    return matrices.determinant(A)


@extractor("aten.linalg_inv", "aten.linalg_inv_ex")
def linalg_inv(A: Value, check_errors: bool = False) -> Value:
    return matrices.inverse(A)


@extractor("aten.inverse")
def inverse(x: Value) -> Value:
    return matrices.inverse(x)


@extractor("aten.linalg_matrix_power")
def matrix_power(x: Value, n: int) -> Value:
    if n < 0:
        return matrix_power(matrices.inverse(x), -n)
    if n == 0:
        return ops.Broadcast(matrices.identity(size(x, -1), size(x, -1)), shape_of(x))
    if n == 1:
        return x
    y = matrix_power(x @ x, n // 2)
    return y @ x if n % 2 else y


@extractor("aten.linalg_vander")
def vander(x: Value, node: SourceNode, N: Size | None = None) -> Value:
    x = unsqueeze(cast(x, result_type(node)), range(1 - x.rank))
    columns = ops.Broadcast(ops.Unsqueeze(x, [-1]), vector(size(x, -1) if N is None else N))
    return accumulate(ops.Multiply, 1, columns, -1, exclusive=True)
