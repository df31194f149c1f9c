"""States whose first value is computed."""

from moconv import ops
from moconv.builtin.ir.passes.placement import expansion
from moconv.graph import Graph, Value, types
from moconv.graph.dims import static
from moconv.lowerings.assertions import split_unless
from moconv.lowerings.basics import cast
from moconv.plugin import graph_replacement


@graph_replacement("ir.first-states", **expansion())
def first_states(graph: Graph) -> Graph:
    """A state that can change its size gets a next value that also reads its first value.

    The runtime sets aside what only the first value needs. That does not compile before a Concat,
    and after a reset the state keeps its old size.
    """
    outputs = dict(zip(graph.output_names, graph.outputs, strict=True))
    firsts = graph.first_values()
    for x in graph.inputs:
        if x.name in firsts and firsts[x.name].producer and static(x.shape) is None:
            name = graph.states[x.name].next
            outputs[name] = split_unless(outputs[name], _true_by_reading(firsts[x.name]))
    return graph.with_outputs(list(outputs.values())) if firsts else graph


def _true_by_reading(x: Value) -> Value:
    """From its elements, since the runtime would find its shape elsewhere."""
    total = ops.ReduceSum(cast(x, types.f32), list(range(x.rank)))
    return ~(total < total)
