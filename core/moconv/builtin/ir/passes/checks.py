"""How an IR fails when a `Require` does not hold."""

from functools import reduce
from math import nan

from moconv import ops
from moconv.builtin.ir.passes.placement import guard
from moconv.graph import Graph, Node, Value, types
from moconv.graph.dims import static
from moconv.graph.values import claim
from moconv.lowerings.assertions import split_unless
from moconv.lowerings.basics import is_known_true, shape_of, size, vector
from moconv.plugin import graph_replacement, op_replacement

_MOST_NAMES = 4


@graph_replacement("ir.visible-checks", **guard(before=["ir.checks"]))
def visible_checks(graph: Graph) -> Graph:
    """A check that the inputs decide moves to the end. It fills the outputs with NaN, then fails.

    On one thread the runtime swallows any failure, and returns whatever the outputs then hold.
    """
    checks = [node for node in graph.nodes_of(ops.Require) if not is_known_true(node.inputs[1])]
    states = {name for state in graph.states.values() for name in state.outputs}
    places = [
        at
        for at, y in enumerate(graph.outputs)
        if y.type is types.f32 and graph.output_names[at] not in states
    ]
    carriers = [at for at in places if graph.outputs[at].rank and 0 not in graph.outputs[at].dims]
    if not (checks and carriers):
        return graph
    conditions = dict.fromkeys(node.inputs[1] for node in checks)
    holds = reduce(ops.LogicalAnd, map(_everywhere, conditions))
    spoiler = ops.Select(holds, -0.0, nan)
    outputs = [y + spoiler if at in places else y for at, y in enumerate(graph.outputs)]
    last = carriers[-1]  # the runtime computes the outputs in their order
    outputs[last] = _failing_afterwards(outputs[last], graph.outputs[last], holds)
    origins = list(dict.fromkeys(node.origin for node in checks if node.origin))
    claim(outputs, f"check of {', '.join(origins[:_MOST_NAMES])}")
    unchecked = {node.outputs[0]: node.inputs[0] for node in checks}
    return graph.with_outputs(outputs).substitute(unchecked)


def _everywhere(condition: Value) -> Value:
    return ops.ReduceLogicalAnd(condition, range(condition.rank)) if condition.rank else condition


def _failing_afterwards(spoilt: Value, y: Value, holds: Value) -> Value:
    """`spoilt`, by a layer that works in the output's memory and meets an index that is too large.

    What it writes is y's first element. An empty y has none, so its check is the usual one.
    """
    zeros, ones = [0] * y.rank, [1] * y.rank
    first = ops.Reshape(ops.Slice(y, zeros, ones, ones, range(y.rank)), [-1])
    index = ops.Select(holds, 0, shape_of(y))
    if static(y.shape) is None:
        index = split_unless(index, holds | (size(first, 0) > 0))
    indices = ops.Broadcast(index, vector(shape_of(first), y.rank), mode="numpy")
    return ops.ScatterNDUpdate(spoilt, indices, first)


@op_replacement("ir.checks", ops.Require, **guard(before=["ir.loop-input-views"]))
def checks(node: Node) -> Value:
    """Any other `Require(x, condition)` becomes a VariadicSplit of x that fits only if it holds.

    The IR has no such layer. Where fixed sizes decide, this one fails as the model is reshaped.
    """
    return split_unless(*node.inputs)
