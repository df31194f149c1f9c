"""One extractor for each ATen operator, by family."""

from moconv_torch.extractors import (
    activations,
    arithmetic,
    generators,
    indexing,
    linear,
    movement,
    normalization,
    recurrent,
    reductions,
    resize,
    shaping,
    sizes,
    windows,
)

_FAMILIES = (
    activations, arithmetic, generators, indexing, linear, movement, normalization, recurrent,
    reductions, resize, shaping, sizes, windows,
)  # fmt: skip
ALL = [extractor for family in _FAMILIES for extractor in family.extractor]
