"""States whose first value is computed."""

from moconv import ops
from moconv.builtin.ir.passes.neighbours import MOST_STEPS, readers
from moconv.builtin.ir.passes.placement import expansion
from moconv.graph import Declaration, Graph, Value, types
from moconv.graph.dims import static
from moconv.lowerings.assertions import split_unless
from moconv.lowerings.basics import cast
from moconv.plugin import graph_replacement

_REPEATING_HEADS = [ops.Unsqueeze, ops.Broadcast, ops.Reshape]


@graph_replacement("ir.first-states", **expansion())
def first_states(graph: Graph) -> Graph:
    """A state that can change its size gets a next value that also reads its first value.

    The runtime sets aside what only the first value needs. That does not compile before a Concat,
    and after a reset the state keeps its old size.
    """
    outputs = dict(zip(graph.output_names, graph.outputs, strict=True))
    firsts = graph.first_values()
    for x in graph.inputs:
        is_computed = x.name in firsts and firsts[x.name].producer
        if is_computed and static(x.shape) is None and not is_attention_cache(x, graph):
            name = graph.states[x.name].next
            outputs[name] = split_unless(outputs[name], _true_by_reading(firsts[x.name]))
    return graph.with_outputs(list(outputs.values())) if firsts else graph


def is_attention_cache(x: Value, graph: Graph) -> bool:
    """Whether a state is reordered, extended and attended to, all of which is one kernel."""
    if x.name not in graph.states:
        return False
    steps: list[Declaration] = []
    while len(steps) < MOST_STEPS and (uses := [use for use in readers(x, graph) if use]):
        if len(uses) > 1:
            return False
        steps.append(uses[0].op)
        if uses[0].op is ops.ScaledDotProductAttention:
            return steps[:2] == [ops.Gather, ops.Concat] and steps[2:-1] in ([], _REPEATING_HEADS)
        x = uses[0].outputs[0]
    return False


def _true_by_reading(x: Value) -> Value:
    """From its elements, since the runtime would find its shape elsewhere."""
    total = ops.ReduceSum(cast(x, types.f32), list(range(x.rank)))
    return ~(total < total)
