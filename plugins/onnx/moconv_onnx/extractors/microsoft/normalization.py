"""Layer normalization, with the sums that come before it."""

from collections.abc import Sequence
from typing import Literal

from moconv import ConversionError, ops
from moconv.graph import Value, types
from moconv.lowerings.basics import arange, cast, full, size, sizes
from moconv.lowerings.normalization import layer_norm, rms_norm, scale_and_shift
from moconv.lowerings.quantization import Grid
from moconv.plugin import Extractors
from moconv_onnx.extractors.microsoft.fused import biased

extractor = Extractors()


@extractor("com.microsoft.SkipLayerNormalization")
def skip_layer_normalization(
    x: Value,
    skip: Value,
    scale: Value,
    shift: Value | None = None,
    bias: Value | None = None,
    *,
    epsilon: float = 1e-12,
) -> tuple[Value, None, None, Value]:
    total = biased(x, bias) + skip
    return scale_and_shift(layer_norm(total, [-1], epsilon), scale, shift), None, None, total


@extractor("com.microsoft.SkipSimplifiedLayerNormalization")
def skip_rms_normalization(
    x: Value, skip: Value, scale: Value, bias: Value | None = None, *, epsilon: float = 1e-12
) -> tuple[Value, None, None, Value]:
    total = biased(x, bias) + skip
    y = rms_norm(cast(total, types.f32), [-1], epsilon)
    return cast(y, x.type) * scale, None, None, total


@extractor("com.microsoft.EmbedLayerNormalization")
def embed_layer_normalization(
    ids: Value,
    segments: Value | None = None,
    words: Value | None = None,
    places: Value | None = None,
    kinds: Value | None = None,
    scale: Value | None = None,
    shift: Value | None = None,
    mask: Value | None = None,
    positions: Value | None = None,
    *,
    epsilon: float = 1e-12,
    mask_index_type: Literal[0, 1] = 1,
) -> tuple[Value, Value, Value]:
    """The second output counts each sequence's tokens."""
    if words is None or places is None or scale is None or shift is None:
        raise ConversionError("it lacks a table of embeddings, its gamma or its beta")
    total = ops.Gather(words, ids, 0)
    total += ops.Gather(places, arange(size(ids, 1)) if positions is None else positions, 0)
    if segments is not None and kinds is not None:
        total += ops.Gather(kinds, segments, 0)
    if mask is None:
        counts = full(sizes(ids, [0]), 0, types.i32)
    else:
        counts = ops.ReduceSum(cast(ops.Equal(mask, 1), types.i32), [1])
    return layer_norm(total, [-1], epsilon) * scale + shift, counts, total


@extractor("com.microsoft.QEmbedLayerNormalization")
def quantized_embed_layer_normalization(
    ids: Value, *others: Value | None, epsilon: float = 1e-12
) -> Sequence[Value]:
    """Five quantized tensors, the mask, their scales, and their zero points."""
    padded = [*others, *[None] * 17]
    segments, stored = padded[0], padded[1:]
    tensors = [
        None if x is None or scale is None else Grid(scale, zero).dequantize(x)
        for x, scale, zero in zip(stored[:5], stored[6:11], stored[11:16], strict=True)
    ]
    tensors.append(stored[5])
    return embed_layer_normalization(ids, segments, *tensors, epsilon=epsilon)[:2]
