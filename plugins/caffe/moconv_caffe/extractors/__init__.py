"""One extractor for each Caffe layer, by family."""

from moconv_caffe.extractors import arithmetic, detection, movement, neurons, normalization, windows

_FAMILIES = (arithmetic, detection, movement, neurons, normalization, windows)
ALL = [extractor for family in _FAMILIES for extractor in family.extractor]
