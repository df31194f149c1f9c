"""What a plugin needs in order to write extractors and replacements.

A plugin's hook module itself imports only `moconv.hookimpl` and `moconv.formats`, which are light.
"""

from moconv.rewriting.patterns import Constant, Pattern
from moconv.rewriting.replacements import (
    Replacement,
    body_replacement,
    graph_replacement,
    in_all_graphs,
    op_replacement,
    pattern_replacement,
)
from moconv.schedule import IfPresent
from moconv.source.annotations import listed
from moconv.source.extraction import Body
from moconv.source.extractors import Extractor, Extractors, extractors_in

__all__ = [
    "Body", "Constant", "Extractor", "Extractors", "IfPresent", "Pattern", "Replacement",
    "body_replacement", "extractors_in", "graph_replacement",
    "in_all_graphs", "listed", "op_replacement", "pattern_replacement",
]  # fmt: skip
