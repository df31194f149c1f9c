"""Products of matrices, and attention."""

from functools import reduce
from string import digits
from typing import Literal

from moconv import ops
from moconv.graph import Ints, Value, types
from moconv.graph.dims import normal_axes
from moconv.lowerings.attention import attention, mask_as_bias, relative_positions
from moconv.lowerings.basics import (
    cast,
    element_count,
    merge_axes,
    size,
    sizes,
    slice_axis,
    transpose,
    unsqueeze,
    vector,
)
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_torch.extractors.conventions import as_numbers, promoted, result_type
from moconv_torch.extractors.movement import diagonal_

extractor = Extractors(by_name=True)


@extractor("aten.matmul", "aten.vdot")
def matmul(x: Value, other: Value) -> Value:
    return x @ other


@extractor("aten.bmm", "aten.mm")
def mm(x: Value, mat2: Value) -> Value:
    return x @ mat2


@extractor("aten.mv")
def mv(x: Value, vec: Value) -> Value:
    return x @ vec


@extractor("aten.dot")
def dot(x: Value, tensor: Value) -> Value:
    return x @ tensor


@extractor("aten.outer")
def outer(x: Value, vec2: Value) -> Value:
    column, row = promoted(ops.Unsqueeze(x, [1]), vec2)
    return column * row


@extractor("aten.linear")
def linear(x: Value, weight: Value, bias: Value | None = None) -> Value:
    y = ops.MatMul(x, weight, transpose_b=True)
    return y if bias is None else y + bias


@extractor("aten.addmm")
def addmm(x: Value, mat1: Value, mat2: Value, beta: float = 1, alpha: float = 1) -> Value:
    y = mat1 @ mat2 if alpha == 1 else mat1 @ mat2 * alpha
    return y + (x if beta == 1 else x * beta) if beta else y


@extractor("aten.baddbmm")
def baddbmm(x: Value, batch1: Value, batch2: Value, beta: float = 1, alpha: float = 1) -> Value:
    return addmm(x, batch1, batch2, beta, alpha)


@extractor("aten.addbmm")
def addbmm(x: Value, batch1: Value, batch2: Value, beta: float = 1, alpha: float = 1) -> Value:
    rows = merge_axes(transpose(batch1, [1, 0, 2]), 1, 2)
    return addmm(x, rows, merge_axes(batch2, 0, 1), beta, alpha)


@extractor("aten.addmv")
def addmv(x: Value, mat: Value, vec: Value, beta: float = 1, alpha: float = 1) -> Value:
    return addmm(x, mat, vec, beta, alpha)


@extractor("aten.addr")
def addr(
    x: Value, vec1: Value, vec2: Value, node: SourceNode, beta: float = 1, alpha: float = 1
) -> Value:
    x, column, row = (as_numbers(cast(y, result_type(node))) for y in (x, vec1, vec2))
    return addmm(x, ops.Unsqueeze(column, [1]), ops.Unsqueeze(row, [0]), beta, alpha)


@extractor("aten.bilinear")
def bilinear(input1: Value, input2: Value, weight: Value, bias: Value | None = None) -> Value:
    pairs = ops.Unsqueeze(input1, [-1]) * ops.Unsqueeze(input2, [-2])
    return linear(merge_axes(pairs, -2, -1), merge_axes(weight, 1, 2), bias)


@extractor("aten.tensordot")
def tensordot(x: Value, other: Value, dims_self: Ints, dims_other: Ints) -> Value:
    """A summed axis of size 1 broadcasts."""
    rows, columns = (
        [axis for axis in range(y.rank) if axis not in normal_axes(dims, y.rank)]
        for y, dims in ((x, dims_self), (other, dims_other))
    )
    a, b = (
        transpose(y, [*kept, *normal_axes(dims, y.rank)])
        for y, kept, dims in ((x, rows, dims_self), (other, columns, dims_other))
    )
    if sizes(x, dims_self).elements() != sizes(other, dims_other).elements():
        a, b = ops.Broadcast(a, sizes(other, dims_other)), ops.Broadcast(b, sizes(x, dims_self))
    shapes, depth = (
        (sizes(x, rows), sizes(other, columns)),
        element_count(sizes(a, range(len(rows), a.rank))),
    )
    a, b = (
        ops.Reshape(y, vector(element_count(shape), depth))
        for y, shape in zip((a, b), shapes, strict=True)
    )
    return ops.Reshape(linear(a, b), vector(*shapes))


@extractor("aten.inner")
def inner(x: Value, other: Value) -> Value:
    return (
        tensordot(x, other, (-1,), (-1,))
        if x.rank and other.rank
        else ops.Multiply(*promoted(x, other))
    )


@extractor("aten.linalg_vecdot")
def vecdot(x: Value, y: Value, dim: int = -1) -> Value:
    return ops.ReduceSum(x * y, [dim])


@extractor("aten.linalg_multi_dot")
def multi_dot(tensors: tuple[Value, ...]) -> Value:
    return reduce(matmul, tensors)


@extractor("aten.einsum")
def einsum(equation: str, tensors: tuple[Value, ...], path: Ints = ()) -> Value:
    if len(tensors) == 1:
        return _einsum_of_one(equation, tensors[0])
    return ops.Einsum(*tensors, equation=equation)


def _einsum_of_one(equation: str, x: Value) -> Value:
    """As diagonals, a sum and a transpose. It may be a view, which has to be exact for integers."""
    given, arrow, wanted = equation.replace(" ", "").partition("->")
    if not arrow:
        wanted = "..." + "".join(sorted(c for c in given if c.isalpha() and given.count(c) == 1))
    unnamed = digits[: x.rank - len(given.replace("...", ""))]
    labels, wanted = (text.replace("...", unnamed) for text in (given, wanted))
    for label in dict.fromkeys(labels):
        while labels.count(label) > 1:
            x = diagonal_(x, 0, first := labels.index(label), labels.index(label, first + 1))
            labels = labels.replace(label, "", 2) + label
    summed = [axis for axis, label in enumerate(labels) if label not in wanted]
    kept = [label for label in labels if label in wanted]
    if summed:
        x = ops.ReduceSum(x if x.type.is_float else cast(x, types.i64), summed)
    return transpose(x, list(map(kept.index, wanted)))


@extractor("aten.scaled_dot_product_attention")
def scaled_dot_product_attention(
    query: Value,
    key: Value,
    value: Value,
    attn_mask: Value | None = None,
    dropout_p: Literal[0] = 0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Value:
    shape = sizes(query, range(query.rank - 1))

    def with_four_axes(x: Value) -> Value:
        if query.rank <= 4:
            return unsqueeze(x, range(4 - x.rank))
        x = ops.Broadcast(x, vector(slice_axis(shape, 0, 0, -2), 1, 1, 1))
        return ops.Reshape(x, vector(-1, sizes(x, [-3, -2, -1])))

    q, k, v = map(with_four_axes, (query, key, value))
    biases = [] if attn_mask is None else [with_four_axes(mask_as_bias(attn_mask, q.type))]
    biases += [mask_as_bias(relative_positions(q, k, 0) <= 0, q.type)] if is_causal else []
    bias = reduce(ops.Add, biases) if biases else None
    y = attention(q, k, v, bias, scale, may_mask_whole_rows=attn_mask is not None).result
    return y if query.rank == 4 else ops.Reshape(y, vector(shape, size(y, 3)))
