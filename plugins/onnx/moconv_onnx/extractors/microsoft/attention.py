"""Fused attention. Without heads, a tensor is [batch, length, heads * head size]."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any, Literal

from moconv import ConversionError, ops
from moconv.graph import Ints, Value, constant, types
from moconv.graph.dims import may_equal
from moconv.lowerings.attention import (
    attention,
    mask_as_bias,
    merge_heads,
    relative_positions,
    split_heads,
)
from moconv.lowerings.basics import (
    along,
    arange,
    cast,
    concat,
    pad_axis,
    scalar,
    size,
    slice_axis,
    stack,
    unsqueeze,
    vector,
)
from moconv.lowerings.quantization import Grid
from moconv.lowerings.scatter import scatter_along_axis
from moconv.ops.checks import of_rank
from moconv.plugin import Extractors
from moconv_onnx.extractors.attention import rotary_embedding
from moconv_onnx.extractors.microsoft.fused import biased

extractor = Extractors()


def _attend(
    query: Value,
    key: Value,
    value: Value,
    mask: Value | None,
    bias: Value | None,
    past: Sequence[Value],
    *,
    mask_filter_value: float = -10000.0,
    scale: float = 0.0,
    unidirectional: bool = False,
) -> tuple[Value, Value, Value]:
    first_position = size(past[0], 2) if past else constant(0)
    if past:
        key, value = concat([past[0], key], 2), concat([past[1], value], 2)
    biases = [] if bias is None else [bias]
    if mask is not None:
        biases.append(ops.Select(_is_kept(mask, key), 0, constant(mask_filter_value, query.type)))
    if unidirectional:
        is_visible = (relative_positions(query, key, first_position) <= 0) | ops.Equal(
            size(query, 2), 1
        )
        biases.append(mask_as_bias(is_visible, query.type))
    total = reduce(ops.Add, biases) if biases else None
    y = attention(query, key, value, total, scale or None, may_mask_whole_rows=False).result
    return merge_heads(y), key, value


def _is_kept(mask: Value, key: Value) -> Value:
    """A vector holds each sequence's end, and perhaps then its start."""
    if mask.rank in (2, 3):
        return unsqueeze(mask > 0, range(1, 5 - mask.rank))
    of_rank(mask, 1, "a mask of lengths")
    mask, batch, keys = cast(mask, types.i64), size(key, 0), arange(size(key, 2))
    starts = slice_axis(pad_axis(mask, 0, 0, batch), 0, batch, 2 * batch)
    return (keys < along(slice_axis(mask, 0, 0, batch), 0, 4)) & (keys >= along(starts, 0, 4))


@extractor("com.microsoft.Attention", passes_on=_attend)
def projected_attention(
    x: Value,
    weights: Value,
    bias: Value | None = None,
    mask: Value | None = None,
    past: Value | None = None,
    score_bias: Value | None = None,
    *,
    num_heads: int,
    qkv_hidden_sizes: Ints = (),
    do_rotary: Literal[0] = 0,
    past_present_share_buffer: Literal[0] = 0,
    **scoring: Any,
) -> tuple[Value, Value | None]:
    projected = biased(x @ weights, bias)
    if len(qkv_hidden_sizes) not in (0, 3):
        raise ConversionError("qkv_hidden_sizes must be 3 numbers")
    parts = (
        ops.VariadicSplit(projected, 2, qkv_hidden_sizes)
        if qkv_hidden_sizes
        else ops.Split(projected, 2, num_splits=3)
    )
    query, key, value = (split_heads(y, num_heads) for y in parts)
    cache = [] if past is None else [ops.Gather(past, at, 0) for at in (0, 1)]
    y, key, value = _attend(query, key, value, mask, score_bias, cache, **scoring)
    if not may_equal(key.dims[-1], value.dims[-1]):
        return y, None
    return y, stack([key, value], 0)


@extractor("com.microsoft.QAttention", passes_on=_attend)
def quantized_attention(
    x: Value,
    weights: Value,
    bias: Value,
    x_scale: Value,
    weight_scale: Value,
    mask: Value | None = None,
    x_zero: Value | None = None,
    weight_zero: Value | None = None,
    past: Value | None = None,
    *,
    num_heads: int,
    do_rotary: Literal[0] = 0,
    past_present_share_buffer: Literal[0] = 0,
    **scoring: Any,
) -> tuple[Value, Value | None]:
    x, weights = (
        Grid(x_scale, x_zero).dequantize(x),
        Grid(weight_scale, weight_zero).dequantize(weights),
    )
    return projected_attention(x, weights, bias, mask, past, num_heads=num_heads, **scoring)


@extractor("com.microsoft.MultiHeadAttention", passes_on=_attend)
def multi_head_attention(
    query: Value,
    key: Value | None = None,
    value: Value | None = None,
    bias: Value | None = None,
    mask: Value | None = None,
    score_bias: Value | None = None,
    past_key: Value | None = None,
    past_value: Value | None = None,
    *,
    num_heads: int,
    **scoring: Any,
) -> tuple[Value, Value, Value]:
    """A key and a value that have heads already take no bias."""
    if key is None or value is None or query.rank != 3:
        raise ConversionError(
            "packed inputs are not supported", advice="Optimize the model for the CPU."
        )
    shifts: Sequence[Value | None] = [None] * 3
    if bias is not None:
        shifts = ops.VariadicSplit(bias, 0, vector(size(query, 2), size(query, 2), -1))
    query, key, value = (
        x if x.rank == 4 else split_heads(biased(x, shift), num_heads)
        for x, shift in zip((query, key, value), shifts, strict=True)
    )
    return _attend(query, key, value, mask, score_bias, _pair(past_key, past_value), **scoring)


def _pair(past_key: Value | None, past_value: Value | None) -> list[Value]:
    past = [x for x in (past_key, past_value) if x is not None]
    if len(past) == 1:
        raise ConversionError("past_key and past_value must be given together")
    return past


@extractor("com.microsoft.GroupQueryAttention")
def group_query_attention(
    query: Value,
    key: Value | None = None,
    value: Value | None = None,
    past_key: Value | None = None,
    past_value: Value | None = None,
    last_positions: Value | None = None,
    total_length: Value | None = None,
    cos: Value | None = None,
    sin: Value | None = None,
    positions: Value | None = None,
    score_bias: Value | None = None,
    sinks: Value | None = None,
    *,
    num_heads: int,
    kv_num_heads: int,
    causal: Literal[1] = 1,
    do_rotary: bool = False,
    local_window_size: int = -1,
    qk_output: Literal[0] = 0,
    rotary_interleaved: bool = False,
    scale: float = 0.0,
    smooth_softmax: int = 0,
    softcap: float = 0.0,
) -> tuple[Value, Value, Value]:
    """The caches may be longer than what they hold. A first prompt may be padded at its end."""
    if last_positions is None or total_length is None:
        raise ConversionError("it lacks seqlens_k or total_sequence_length")
    if key is None or value is None:
        counts = [num_heads, kv_num_heads, kv_num_heads]
        query, key, value = ops.VariadicSplit(split_heads(query, sum(counts)), 1, counts)
    else:
        query = split_heads(query, num_heads)
        key, value = split_heads(key, kv_num_heads), split_heads(value, kv_num_heads)
    count, total = size(query, 2), cast(scalar(total_length), types.i64)
    ends = cast(ops.Reshape(last_positions, [-1, 1]), types.i64) + 1
    starts = ops.Select(ops.Equal(count, total), 0, ends - count)
    places = starts + arange(count)

    if do_rotary:
        if cos is None or sin is None or not isinstance(pairs := cos.dims[-1], int):
            raise ConversionError("do_rotary needs tables of cosines and sines of a fixed width")
        turning = partial(
            rotary_embedding, interleaved=rotary_interleaved, rotary_embedding_dim=2 * pairs
        )
        query, key = (
            turning(x, cos, sin, places if positions is None else positions) for x in (query, key)
        )
    if past := _pair(past_key, past_value):
        key, value = (
            _appended(*pair, places, total) for pair in zip(past, (key, value), strict=True)
        )

    ahead = relative_positions(query, key, along(starts, 0, 4))
    is_visible = (
        (ahead <= 0) & (ahead > -local_window_size) if local_window_size > 0 else ahead <= 0
    )
    bias = mask_as_bias(is_visible, query.type)
    if score_bias is not None:
        bias += pad_axis(score_bias, -1, 0, size(key, 2) - size(score_bias, -1))
    keys, values = key, value
    if sinks is not None or smooth_softmax == 1:
        # One more key, whose score is fixed and whose value is 0.
        keys, values, bias = (
            pad_axis(x, axis, 0, 1) for x, axis in ((key, 2), (value, 2), (bias, 3))
        )
        if sinks is not None:
            bias += ops.Select(arange(size(keys, 2)) < size(key, 2), 0, along(sinks, 1, 4))
    y = attention(
        query, keys, values, bias, scale or None, softcap, may_mask_whole_rows=False
    ).result
    return merge_heads(y), key, value


def _appended(cache: Value, new: Value, places: Value, total: Value) -> Value:
    cache = pad_axis(cache, 2, 0, ops.Maximum(total - size(cache, 2), 0))
    is_past = along(arange(size(cache, 2)), 2, 4) < along(slice_axis(places, 1, 0, 1), 0, 4)
    return scatter_along_axis(ops.Select(is_past, cache, 0), new, places, 2)


@extractor("com.microsoft.RotaryEmbedding")
def rotary(
    x: Value,
    positions: Value,
    cos: Value,
    sin: Value,
    *,
    interleaved: bool = False,
    is_packed_batching: Literal[0] = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    scale: float = 1.0,
) -> Value:
    """A single position is that of the first token."""
    if scale != 1 or not isinstance(pairs := cos.dims[-1], int):
        raise ConversionError("it needs a scale of 1, and tables of a fixed width")
    if positions.rank < 2:
        positions = ops.Unsqueeze(scalar(positions) + arange(size(x, -2)), [0])
    if x.rank == 3 and not rotary_embedding_dim:
        heads = ops.Transpose(
            ops.Reshape(x, [0, 0, -1, 2 * pairs], special_zero=True), [0, 2, 1, 3]
        )
        return merge_heads(rotary_embedding(heads, cos, sin, positions, interleaved=interleaved))
    if rotary_embedding_dim:
        cos, sin = (slice_axis(table, 1, 0, rotary_embedding_dim // 2) for table in (cos, sin))
    return rotary_embedding(
        x, cos, sin, positions,
        interleaved=interleaved, num_heads=num_heads, rotary_embedding_dim=rotary_embedding_dim,
    )  # fmt: skip
