"""Attention over a fixed window of frames."""

from moconv import ops
from moconv.graph import Value
from moconv.lowerings.basics import concat, flatten, stack
from moconv.plugin import Extractors
from moconv_kaldi.extractors.conventions import in_blocks, split, width

extractor = Extractors()


@extractor("RestrictedAttentionComponent")
def restricted_attention(
    x: Value,
    *window: Value,
    num_heads: int,
    key_dim: int,
    value_dim: int,
    key_scale: float,
    output_context: bool,
) -> Value:
    """Each head's columns are a key, a value, a query, and a score for each place in the window."""
    parts, per_head = (key_dim, value_dim, key_dim, len(window)), width(x) // num_heads
    _, _, query, position = split(in_blocks(x, per_head), *parts)
    frames = stack([in_blocks(frame, per_head) for frame in window], 2)
    keys, values, _, _ = split(frames, *parts)
    scores = ops.ReduceSum(keys * ops.Unsqueeze(query, [2]), [3]) * key_scale + position
    weights = ops.Softmax(scores, axis=2)
    mix = ops.ReduceSum(values * ops.Unsqueeze(weights, [3]), [2])
    return flatten(concat([mix, weights] if output_context else [mix], 2))
