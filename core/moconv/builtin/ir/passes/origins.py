"""Where values come from: the model's data, its sizes, or straight from an input."""

from moconv import ops
from moconv.graph import Graph, Value

COUNTING = (ops.ShapeOf, ops.NonZero, ops.NonMaxSuppression)
"""The ops that give only sizes and indices."""


def from_data(graph: Graph) -> set[Value]:
    """The values that may be as large as an input's elements. Sizes and indices are not."""
    data = {x for x in graph.inputs if x.known is None}
    for node in graph.nodes:
        if node.op not in COUNTING and not data.isdisjoint(node.inputs):
            data.update(node.outputs[:1] if node.op in (ops.TopK, ops.MaxPool) else node.outputs)
    return data


def changeable_outputs(graph: Graph) -> list[int]:
    """The positions of the outputs behind which a pass may put a layer.

    A state's are not the caller's, and an input passed on under its own name must stay one port.
    """
    states = {name for state in graph.states.values() for name in state.outputs}
    taken = states | {x.name for x in graph.inputs if x.name}
    return [at for at, name in enumerate(graph.output_names) if name not in taken]
