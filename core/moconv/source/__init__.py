"""A model as its framework wrote it, and its way into the graph."""

from moconv.source.ordering import reachable
from moconv.source.records import Port, SourceGraph, SourceModel, SourceNode

__all__ = ["Port", "SourceGraph", "SourceModel", "SourceNode", "reachable"]
