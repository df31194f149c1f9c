"""Attention and rotary embedding. Tensors with heads are [batch, heads, length, head size]."""

from math import inf
from typing import NamedTuple

from moconv import ops
from moconv.errors import ConversionError
from moconv.graph import Operand, Value, constant, types
from moconv.lowerings.basics import (
    arange,
    cast,
    concat,
    shape_of,
    size,
    slice_axis,
    stack,
    unsqueeze,
    vector,
)
from moconv.ops.checks import of_rank


class Attended(NamedTuple):
    """Attention's result, and the steps toward it.

    These are the scaled scores, those after the soft cap, those with the bias, and their softmax.
    Only what a model uses ends up in its graph.
    """

    result: Value
    scores: Value
    capped: Value
    biased: Value
    weights: Value


def split_heads(x: Value, heads: int) -> Value:
    """[batch, length, heads * head size] as [batch, heads, length, head size]."""
    if heads < 1:
        raise ConversionError("an input with 3 axes needs the number of heads")
    return ops.Transpose(ops.Reshape(x, [0, 0, heads, -1], special_zero=True), [0, 2, 1, 3])


def merge_heads(x: Value) -> Value:
    """[batch, heads, length, head size] as [batch, length, heads * head size]."""
    return ops.Reshape(ops.Transpose(x, [0, 2, 1, 3]), [0, 0, -1], special_zero=True)


def mask_as_bias(mask: Value, type: types.ElementType) -> Value:
    """A mask as numbers to add to the scores.

    A boolean one gives 0 for the keys that take part, and -inf for the others. Any other is cast.
    """
    if mask.type is types.boolean:
        return ops.Select(mask, constant(0, type), constant(-inf, type))
    return cast(mask, type)


def attention(
    query: Value,
    key: Value,
    value: Value,
    bias: Value | None = None,
    scale: float | None = None,
    softcap: float = 0,
    may_mask_whole_rows: bool = True,
) -> Attended:
    """Scaled dot-product attention: softmax(query @ key.T * scale + bias) @ value.

    Query heads may share key and value heads. A `softcap` above 0 limits the scores by tanh. A
    query that may see no key gives zeros; `may_mask_whole_rows=False` saves the work of that.
    """
    for x in (query, key, value):
        of_rank(x, 4, "each of query, key and value")
    key, value = repeat_kv(key, query), repeat_kv(value, query)
    factor = attention_scale(query, scale)
    scores = ops.MatMul(query, key, transpose_b=True) * factor
    capped = ops.Tanh(scores / softcap) * softcap if softcap > 0 else scores

    def weighted(bias: Value) -> tuple[Value, Value]:
        weights = ops.Softmax(capped + bias, axis=-1)
        if softcap > 0:
            return weights @ value, weights
        return ops.ScaledDotProductAttention(query, key, value, bias, factor), weights

    if bias is None:
        result, weights = weighted(constant(0, query.type))
        return Attended(result, scores, capped, capped, weights)
    bias = unsqueeze(bias, range(4 - bias.rank))
    if not may_mask_whole_rows:
        result, weights = weighted(bias)
        return Attended(result, scores, capped, capped + bias, weights)
    # Softmax gives NaN for a row of nothing but -inf, so open such rows and zero them afterwards.
    is_masked = ops.IsInf(bias, detect_positive=False)
    is_masked_row = ops.ReduceLogicalAnd(is_masked, [-1], keep_dims=True)
    opened = ops.Select(is_masked_row, 0, bias)
    result, weights = (ops.Select(is_masked_row, 0, x) for x in weighted(opened))
    return Attended(result, scores, capped, capped + bias, weights)


def attention_scale(query: Value, scale: float | None) -> Value:
    """The given scale, or else 1 / sqrt(head size), as a scalar of the query's type."""
    if scale is None:
        return cast(size(query, -1), query.type) ** -0.5
    return constant(scale, query.type)


def relative_positions(query: Value, key: Value, first_position: Operand) -> Value:
    """[..., query, key]: how far each key lies ahead of each query."""
    return arange(size(key, 2)) - (ops.Unsqueeze(arange(size(query, 2)), [1]) + first_position)


def repeat_kv(x: Value, query: Value) -> Value:
    """Keys or values with each head repeated, to as many heads as the query has."""
    have, need = x.dims[1], query.dims[1]
    if have == need:
        return x
    if isinstance(have, int) and isinstance(need, int) and (not have or need % have):
        raise ConversionError(f"{need} query heads cannot share {have} key and value heads")
    repeated = ops.Broadcast(ops.Unsqueeze(x, [2]), vector(size(query, 1) / size(x, 1), 1, 1))
    return ops.Reshape(repeated, vector(size(x, 0), size(query, 1), size(x, 2), size(x, 3)))


def rope(x: Value, cos: Value, sin: Value, interleaved: bool, count: int = 0) -> Value:
    """Rotary position embedding, which turns pairs of features by the given angles.

    A pair is two neighbours if `interleaved`, and else one feature from each half. With a count,
    only that many of the first features turn.
    """
    if count and count != x.dims[-1]:
        return concat(
            [rope(slice_axis(x, -1, 0, count), cos, sin, interleaved), slice_axis(x, -1, count)], -1
        )
    if interleaved:
        a, b = slice_axis(x, -1, 0, step=2), slice_axis(x, -1, 1, step=2)
    else:
        a, b = ops.Split(x, -1, num_splits=2)
    pair = [a * cos - b * sin, a * sin + b * cos]
    if interleaved:
        return ops.Reshape(stack(pair, -1), shape_of(x))
    return concat(pair, -1)
