"""One extractor for each ONNX operator, by family."""

from moconv_onnx.extractors import (
    activations,
    arithmetic,
    attention,
    control,
    convolution,
    generators,
    indexing,
    linear,
    movement,
    normalization,
    pooling,
    recurrent,
    reductions,
    resize,
    shaping,
    vision,
)

_FAMILIES = (
    activations, arithmetic, attention, control, convolution, generators, indexing, linear,
    movement, normalization, pooling, recurrent, reductions, resize, shaping, vision,
)  # fmt: skip
ALL = [extractor for family in _FAMILIES for extractor in family.extractor]
