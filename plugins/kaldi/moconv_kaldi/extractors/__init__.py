"""One extractor for each component and descriptor, by family. Each maps rows to rows.

A node's version is its generation: 1 for nnet1, and so on.
"""

from moconv_kaldi.extractors import (
    activations,
    attention,
    convolution,
    dense,
    descriptors,
    grouping,
    normalization,
    recurrent,
    statistics,
    time,
)

_FAMILIES = (
    activations, attention, convolution, dense, descriptors, grouping, normalization, recurrent,
    statistics, time,
)  # fmt: skip
ALL = [extractor for family in _FAMILIES for extractor in family.extractor]
