"""A model as its framework wrote it, and its way into the graph."""

from moconv.source.ordering import Plan, inverted, plan, reachable
from moconv.source.records import Input, Port, SideFiles, SourceGraph, SourceModel, SourceNode

__all__ = [
    "Input",
    "Plan",
    "Port",
    "SideFiles",
    "SourceGraph",
    "SourceModel",
    "SourceNode",
    "inverted",
    "plan",
    "reachable",
]
