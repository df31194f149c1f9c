"""One extractor for each TensorFlow operator, by family. A default is what files leave out."""

from moconv_tf.extractors import (
    activations,
    arithmetic,
    control,
    convolution,
    detection,
    generators,
    indexing,
    linear,
    lists,
    movement,
    normalization,
    pooling,
    quantization,
    recurrent,
    reductions,
    resize,
    shaping,
    slicing,
)

_FAMILIES = (
    activations, arithmetic, control, convolution, detection, generators, indexing, linear, lists,
    movement, normalization, pooling, quantization, recurrent, reductions, resize, shaping,
    slicing,
)  # fmt: skip
ALL = [extractor for family in _FAMILIES for extractor in family.extractor]
