"""One extractor for each component and descriptor, by family. Each maps rows to rows.

A node's version is its generation: 1 for nnet1, and so on.
"""

from moconv.plugin import extractors_in

ALL = extractors_in(__name__)
