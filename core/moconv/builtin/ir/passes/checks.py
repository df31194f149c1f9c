"""How an IR fails when a `Require` does not hold."""

from functools import reduce
from math import nan

from moconv import ops
from moconv.builtin.ir.passes.origins import changeable_outputs
from moconv.builtin.ir.passes.placement import guard
from moconv.graph import Graph, Node, Value, types
from moconv.graph.dims import static
from moconv.graph.values import claim
from moconv.lowerings.assertions import split_unless
from moconv.lowerings.basics import is_known_true, shape_of, vector
from moconv.plugin import graph_replacement, op_replacement

_MOST_NAMES = 4


@graph_replacement("ir.visible-checks", **guard(before=["ir.checks"]))
def visible_checks(graph: Graph) -> Graph:
    """A check that the inputs decide moves to the end. It fills the outputs with NaN, then fails.

    On one thread the runtime swallows any failure, and returns whatever the outputs then hold.
    """
    checks = [node for node in graph.nodes_of(ops.Require) if not is_known_true(node.inputs[1])]
    if not checks:
        return graph
    places = [at for at in changeable_outputs(graph) if graph.outputs[at].type is types.f32]
    carriers = [at for at in places if _can_fail(graph, at)]
    if not carriers:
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


def _can_fail(graph: Graph, at: int) -> bool:
    """Layers behind a scatter that has failed would keep that call's shapes, so it must be last."""
    y = graph.outputs[at]
    is_last = at == len(graph.outputs) - 1 and not graph.states
    return bool(y.rank) and 0 not in y.dims and (is_last or static(y.shape) is None)


def _failing_afterwards(spoilt: Value, y: Value, holds: Value) -> Value:
    """`spoilt`, by a scatter that works in the output's memory and writes y's first element.

    At fixed sizes it meets an index that is too large. At any others the index fails before that.
    """
    zeros, ones = [0] * y.rank, [1] * y.rank
    first = ops.Reshape(ops.Slice(y, zeros, ones, ones, range(y.rank)), [-1])
    fixed = static(y.shape)
    passes = holds if fixed is None else holds | ops.Equal(shape_of(y), fixed)
    index = split_unless(ops.Select(holds, 0, shape_of(y)), passes)
    indices = ops.Broadcast(index, vector(shape_of(first), y.rank), mode="numpy")
    return ops.ScatterNDUpdate(spoilt, indices, first)


@op_replacement("ir.checks", ops.Require, **guard(before=["ir.loop-input-views"]))
def checks(node: Node) -> Value:
    """Any other `Require(x, condition)` becomes a VariadicSplit of x that fits only if it holds.

    The IR has no such layer. Where fixed sizes decide, this one fails as the model is reshaped.
    """
    return split_unless(*node.inputs)
