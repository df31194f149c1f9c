"""One extractor for each MXNet operator, by family. A default is what files leave out."""

from moconv.plugin import extractors_in

ALL = extractors_in(__name__)
