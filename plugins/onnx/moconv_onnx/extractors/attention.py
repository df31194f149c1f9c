"""Attention and rotary embedding."""

from functools import reduce
from math import inf
from typing import Literal

from moconv import ConversionError, ops
from moconv.graph import Value, constant, types
from moconv.graph.dims import normal_axis
from moconv.lowerings.attention import (
    attention,
    mask_as_bias,
    merge_heads,
    relative_positions,
    repeat_kv,
    rope,
    split_heads,
)
from moconv.lowerings.basics import along, arange, cast, concat, pad_axis, size
from moconv.lowerings.scatter import scatter_along_axis
from moconv.plugin import Body, Extractors
from moconv_onnx.files.tensors import element_type

extractor = Extractors()


@extractor("Attention", since=23)
def attention_(
    query: Value,
    key: Value,
    value: Value,
    mask: Value | None = None,
    past_key: Value | None = None,
    past_value: Value | None = None,
    key_counts: Value | None = None,
    *,
    is_causal: bool = False,
    kv_num_heads: int = 0,
    left_window_size: int = -1,
    q_num_heads: int = 0,
    qk_matmul_output_mode: Literal[0, 1, 2, 3] = 0,
    right_window_size: int = -1,
    scale: float | None = None,
    softcap: float = 0.0,
    softmax_precision: Literal[1, 10, 11, 16] = 1,  # the runtime takes softmax in float32
) -> tuple[Value, Value, Value, Value]:
    if {query.rank, key.rank, value.rank} not in ({3}, {4}):
        raise ConversionError("query, key and value must all have 3 axes, or all 4")
    is_merged = query.rank == 3
    if is_merged:
        query = split_heads(query, q_num_heads)
        key, value = split_heads(key, kv_num_heads), split_heads(value, kv_num_heads)

    first_position = constant(0)
    if past_key is not None and past_value is not None:
        first_position = size(past_key, 2)
        key, value = concat([past_key, key], 2), concat([past_value, value], 2)
    elif past_key is not None or past_value is not None:
        raise ConversionError("past_key and past_value must be given together")
    elif key_counts is not None:
        first_position = along(key_counts, 0, 4) - size(query, 2)

    ahead = relative_positions(query, key, first_position)
    visible = [ahead <= 0] if is_causal else []
    visible += [ahead <= right_window_size] if right_window_size >= 0 else []
    visible += [ahead >= -left_window_size] if left_window_size >= 0 else []
    visible += [] if key_counts is None else [arange(size(key, 2)) < along(key_counts, 0, 4)]
    biases = [mask_as_bias(reduce(ops.LogicalAnd, visible), query.type)] if visible else []
    if mask is not None:  # one that is too short hides the keys that it leaves out
        biases.append(
            pad_axis(mask_as_bias(mask, query.type), -1, 0, size(key, 2) - size(mask, -1), -inf)
        )

    bias = reduce(ops.Add, biases) if biases else None
    y, *steps = attention(query, key, value, bias, scale, softcap)
    return merge_heads(y) if is_merged else y, key, value, steps[qk_matmul_output_mode]


@extractor("RotaryEmbedding", since=23)
def rotary_embedding(
    x: Value,
    cos: Value,
    sin: Value,
    positions: Value | None = None,
    *,
    interleaved: bool = False,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
) -> Value:
    if positions is not None:
        cos, sin = ops.Gather(cos, positions, 0), ops.Gather(sin, positions, 0)
    cos, sin = ops.Unsqueeze(cos, [1]), ops.Unsqueeze(sin, [1])
    heads = split_heads(x, num_heads) if x.rank == 3 else x
    y = rope(heads, cos, sin, interleaved, rotary_embedding_dim)
    return merge_heads(y) if x.rank == 3 else y


@extractor("ai.onnx.preview.FlexAttention")
def flex_attention(
    query: Value,
    key: Value,
    value: Value,
    *,
    prob_mod: Body | None = None,
    scale: float | None = None,
    score_mod: Body | None = None,
    softmax_precision: Literal[1, 10, 11, 16] | None = None,
) -> Value:
    def modified(x: Value, body: Body | None) -> Value:
        results = [x] if body is None else body(x, *body.captured)
        if len(results) != 1:
            raise ConversionError("each of its graphs must give one result")
        return results[0]

    widened = types.f32 if query.type.bits < 32 else query.type
    type = element_type(softmax_precision) if softmax_precision else widened
    scores = cast(attention(query, key, value, scale=scale).scores, type)
    weights = modified(ops.Softmax(modified(scores, score_mod), axis=-1), prob_mod)
    return cast(weights @ cast(repeat_kv(value, query), type), query.type)


@extractor("TensorScatter", since=24)
def tensor_scatter(
    cache: Value,
    update: Value,
    starts: Value | None = None,
    *,
    axis: int = -2,
    mode: Literal["linear", "circular"] = "linear",
) -> Value:
    if normal_axis(axis, cache.rank) == 0:
        raise ConversionError("the axis cannot be that of the batch")
    places = along(constant([0]) if starts is None else starts, 0, 2) + arange(size(update, axis))
    return scatter_along_axis(
        cache, update, places % size(cache, axis) if mode == "circular" else places, axis
    )
