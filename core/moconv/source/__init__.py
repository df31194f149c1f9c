"""A model as its framework wrote it, and its way into the graph."""

from moconv.source.ordering import Plan, inverted, plan, reachable
from moconv.source.records import (
    Input,
    Port,
    Samples,
    SideFiles,
    SourceGraph,
    SourceModel,
    SourceNode,
)

__all__ = [
    "Input",
    "Plan",
    "Port",
    "Samples",
    "SideFiles",
    "SourceGraph",
    "SourceModel",
    "SourceNode",
    "inverted",
    "plan",
    "reachable",
]
