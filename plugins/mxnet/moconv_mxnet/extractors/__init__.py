"""One extractor for each MXNet operator, by family. A default is what files leave out."""

from moconv_mxnet.extractors import (
    activations,
    arithmetic,
    convolution,
    detection,
    generators,
    indexing,
    linear,
    movement,
    normalization,
    pooling,
    recurrent,
    reductions,
    regions,
    resize,
    shaping,
    slicing,
)

_FAMILIES = (
    activations, arithmetic, convolution, detection, generators, indexing, linear, movement,
    normalization, pooling, recurrent, reductions, regions, resize, shaping, slicing,
)  # fmt: skip
ALL = [extractor for family in _FAMILIES for extractor in family.extractor]
