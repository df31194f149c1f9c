"""Tells the values that depend on the model's data from those that depend only on its sizes."""

from moconv import ops
from moconv.graph import Graph, Value

_COUNTING = (ops.ShapeOf, ops.NonZero, ops.NonMaxSuppression)


def from_data(graph: Graph) -> set[Value]:
    """The values that may be as large as an input's elements. Sizes and indices are not."""
    data = {x for x in graph.inputs if x.known is None}
    for node in graph.nodes:
        if node.op not in _COUNTING and not data.isdisjoint(node.inputs):
            data.update(node.outputs[:1] if node.op in (ops.TopK, ops.MaxPool) else node.outputs)
    return data
