"""Products of matrices, and attention."""

from math import inf

from moconv import ops
from moconv.graph import Value, types
from moconv.lowerings.basics import arange, cast, move_axis, size
from moconv_onnx.output.native import form, native, wide


@form(ops.MatMul)
def matmul(a: Value, b: Value, *, transpose_a: bool, transpose_b: bool) -> Value:
    a, b = wide(a), wide(b)
    if b.rank == 1 < a.rank:  # onnxruntime would fuse a Transpose before it, and get that wrong
        y = matmul(a, ops.Unsqueeze(b, [1]), transpose_a=transpose_a, transpose_b=False)
        return native("Squeeze", y, [-1])
    if a.rank == b.rank == 2 and a.type.is_float and (transpose_a or transpose_b):
        return native("Gemm", a, b, transA=transpose_a, transB=transpose_b)
    return native("MatMul", _flipped(a) if transpose_a else a, _flipped(b) if transpose_b else b)


def _flipped(x: Value) -> Value:
    return move_axis(x, -1, -2) if x.rank > 1 else x


@form(ops.Einsum)
def einsum(*operands: Value, equation: str) -> Value:
    return native("Einsum", *map(wide, operands), equation=equation)


@form(ops.ScaledDotProductAttention)
def attention(
    query: Value,
    key: Value,
    value: Value,
    mask: Value | None = None,
    scale: Value | None = None,
    *,
    causal: bool,
) -> Value:
    factor = cast(size(query, -1), query.type) ** -0.5 if scale is None else scale
    scores = ops.MatMul(query, key, transpose_b=True) * factor
    if causal:
        mask = arange(size(key, -2)) <= ops.Unsqueeze(arange(size(query, -2)), [1])
    if mask is not None:
        scores = ops.Select(mask, scores, -inf) if mask.type is types.boolean else scores + mask
    return ops.Softmax(scores, axis=-1) @ value
