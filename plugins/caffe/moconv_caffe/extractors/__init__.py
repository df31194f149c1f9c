"""One extractor for each Caffe layer, by family."""

from moconv.plugin import extractors_in

ALL = extractors_in(__name__)
