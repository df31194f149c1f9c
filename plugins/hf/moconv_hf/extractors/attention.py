"""Attention with its cache. Tensors with heads are [batch, heads, length, head size].

Paged attention rewrites this graph: it drops the mask, and moves the tokens to the batch axis. So
nothing but the mask and the cache may read `attention_mask` and `beam_idx`.
"""

from collections.abc import Sequence

import numpy as np

from moconv import ops
from moconv.graph import Floats, Ints, Value, constant, types
from moconv.lowerings.attention import merge_heads
from moconv.lowerings.basics import cast, concat, full, size, slice_axis, vector
from moconv.plugin import Extractors
from moconv_hf.extractors.conventions import fixed_size

extractor = Extractors()

_HIDDEN = -65504.0
"""The least float16. A row of nothing but -inf, as at a padded place, would give NaN."""


@extractor("Heads")
def heads(x: Value, *, counts: Ints) -> Sequence[Value]:
    head_size = fixed_size(x, -1) // sum(counts)
    parts = ops.VariadicSplit(x, -1, [count * head_size for count in counts])
    return [
        ops.Transpose(ops.Reshape(part, [0, 0, count, head_size], special_zero=True), [0, 2, 1, 3])
        for part, count in zip(parts, counts, strict=True)
    ]


@extractor("RopeAngles")
def rope_angles(
    positions: Value, *, frequencies: Floats, gain: float, limit: int, long_frequencies: Floats,
    growth: float,
) -> Sequence[Value]:  # fmt: skip
    """cos and sin, as [batch, 1, length, turned features]."""
    places, rates = cast(positions, types.f32), constant(frequencies)
    length = ops.ReduceMax(places, [0, 1]) + 1
    if long_frequencies:
        rates = ops.Select(length > limit, constant(long_frequencies), rates)
    if growth:
        stretch = ops.Maximum(length / limit, 1) * growth - (growth - 1)
        rates = rates * stretch ** np.linspace(0, -1, len(frequencies), dtype=np.float32)
    angles = ops.Unsqueeze(places, [1, 3]) * rates
    angles = concat([angles, angles], -1)
    return [y if gain == 1 else y * gain for y in (ops.Cos(angles), ops.Sin(angles))]


@extractor("Rope")
def rope(x: Value, cos: Value, sin: Value) -> Value:
    count = fixed_size(cos, -1)
    if count != x.dims[-1]:
        return concat([rope(slice_axis(x, 3, 0, count), cos, sin), slice_axis(x, 3, count)], -1)
    first, second = slice_axis(x, 3, 0, count // 2), slice_axis(x, 3, count // 2)
    return x * cos + concat([second * -1, first], -1) * sin


@extractor("EmptyCache")
def empty_cache(ids: Value, *, heads: int, head_size: int) -> Value:
    return full(vector(size(ids, 0), heads, 0, head_size), 0, types.f32)


@extractor("Cache")
def cache(past: Value, beams: Value, new: Value) -> Value:
    return concat([ops.Gather(past, beams, 0), new], -2)


@extractor("CausalMask")
def causal_mask(padding: Value, ids: Value, *, window: int) -> Value:
    """What is added to the scores, as [batch, 1, new, total].

    Paged attention finds a window in just this spelling, idle `true &` and all, and else loses it.
    """
    total, new = size(padding, 1), size(ids, 1)
    keys = ops.Unsqueeze(ops.Range(0, total, 1, output_type=types.i64), [0, 1, 2])
    queries = ops.Unsqueeze(ops.Range(total - new, total, 1, output_type=types.i64), [0, 1, 3])
    is_token = cast(ops.Unsqueeze(padding, [1, 2]), types.boolean)
    is_seen = (keys <= queries) & is_token
    if window:
        both, true = ops.BitwiseAnd, constant(True)
        is_near = both(true, keys > queries + -window)
        is_seen = both(both(true, both(is_near, keys <= queries)), is_token)
        is_seen = ops.Broadcast(is_seen, vector(size(ids, 0), 1, new, total))
    return ops.Select(is_seen, constant(0.0), _HIDDEN)


@extractor("Attention")
def attention(
    query: Value, key: Value, value: Value, mask: Value, *, scale: float, cap: float
) -> Value:
    """The runtime's kernel cannot cap scores, so with a cap it is spelled out."""
    key, value = (_repeated(x, fixed_size(query, 1)) for x in (key, value))
    if not cap:
        return merge_heads(ops.ScaledDotProductAttention(query, key, value, mask, constant(scale)))
    scores = ops.Tanh(ops.MatMul(query, key, transpose_b=True) * (scale / cap)) * cap
    return merge_heads(ops.Softmax(scores + mask, axis=-1) @ value)


def _repeated(x: Value, count: int) -> Value:
    """Each head of the keys or values, as often as queries share it."""
    have, head_size = fixed_size(x, 1), fixed_size(x, 3)
    if have == count:
        return x
    shape = vector(size(x, 0), have, count // have, size(x, 2), head_size)
    copies = ops.Broadcast(ops.Unsqueeze(x, [2]), shape)
    return ops.Reshape(copies, [0, count, -1, head_size], special_zero=True)
