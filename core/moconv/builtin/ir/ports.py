"""In an IR, names belong to ports. Each of the model's outputs needs a port to itself."""

from moconv import ops
from moconv.graph import Graph, Value
from moconv.graph.builder import unfolded
from moconv.graph.values import claim


def separate_outputs(graph: Graph) -> Graph:
    """An output that is a constant, an input or another output gets a Convert to its own type."""
    names = {value: value.name for value in graph.inputs}
    outputs = []
    for name, value in zip(graph.output_names, graph.outputs, strict=True):
        is_shared = value.tensor or names.setdefault(value, name) != name
        outputs.append(_unfolded_copy(value, name) if is_shared else value)
    return graph if tuple(outputs) == graph.outputs else graph.with_outputs(outputs)


def _unfolded_copy(value: Value, name: str) -> Value:
    copy = unfolded(ops.Convert, [value], destination_type=value.type)
    claim([copy], name)
    copy.name = name
    return copy
