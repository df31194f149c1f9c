"""One extractor for each ONNX operator, by family."""

from moconv_onnx.extractors import (
    activations,
    arithmetic,
    attention,
    bits,
    control,
    convolution,
    definitions,
    generators,
    indexing,
    linear,
    movement,
    normalization,
    pooling,
    quantization,
    recurrent,
    reductions,
    resize,
    sequences,
    shaping,
    signal,
    vision,
)
from moconv_onnx.extractors.microsoft import attention as fused_attention
from moconv_onnx.extractors.microsoft import blocks, fused, quantized
from moconv_onnx.extractors.microsoft import normalization as fused_normalization

_FAMILIES = (
    activations, arithmetic, attention, bits, control, convolution, definitions, generators,
    indexing, linear, movement, normalization, pooling, quantization, recurrent, reductions, resize,
    sequences, shaping, signal, vision,
    blocks, fused, fused_attention, fused_normalization, quantized,
)  # fmt: skip
ALL = [extractor for family in _FAMILIES for extractor in family.extractor]
