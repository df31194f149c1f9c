"""Products of matrices, and attention."""

from functools import reduce
from typing import Literal

from moconv import ops
from moconv.graph import Ints, Value
from moconv.lowerings.attention import attention, mask_as_bias, relative_positions
from moconv.lowerings.basics import size, sizes, slice_axis, unsqueeze, vector
from moconv.plugin import Extractors
from moconv_torch.extractors.conventions import promoted

extractor = Extractors(by_name=True)


@extractor("aten.matmul")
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


@extractor("aten.einsum")
def einsum(equation: str, tensors: tuple[Value, ...], path: Ints = ()) -> Value:
    return ops.Einsum(*tensors, equation=equation)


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
