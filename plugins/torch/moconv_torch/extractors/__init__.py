"""One extractor for each ATen operator, by family."""

from moconv.plugin import extractors_in

ALL = extractors_in(__name__)
