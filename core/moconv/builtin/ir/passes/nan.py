"""Ops that lose a NaN in the runtime, or compare it wrongly."""

from functools import reduce
from math import nan

from moconv import ops
from moconv.builtin.ir.passes.placement import expansion, guard
from moconv.graph import Graph, Node, Value, bodies, types
from moconv.graph.builder import build
from moconv.lowerings.basics import cast
from moconv.plugin import graph_replacement, op_replacement

_ELEMENTWISE = (ops.Clamp, ops.Exp, ops.Maximum, ops.Minimum, ops.ReLU)
_EXTREMES = (ops.MaxPool, ops.ReduceMax, ops.ReduceMin)


@op_replacement("ir.nan-comparisons", ops.Greater, ops.GreaterEqual, **guard())
def nan_comparisons(node: Node) -> Value | None:
    """`a > b` of floats becomes `b < a`, and likewise for `>=`.

    The runtime takes NaN to be greater than anything, and anything to be greater than NaN.
    """
    a, b = node.inputs
    if not a.type.is_float:
        return None
    return ops.Less(b, a) if node.op is ops.Greater else ops.LessEqual(b, a)


@graph_replacement("ir.keep-nan", **expansion())
def keep_nan(graph: Graph) -> Graph:
    """Before a test for NaN, `ReLU(x)` becomes `Select(IsNaN(x), NaN, ReLU(x))`, and likewise.

    ReLU, Clamp and the extremes turn NaN into a number, and Exp turns it into infinity.
    """
    return _keeping(graph, is_tested_later=False)


def _keeping(graph: Graph, is_tested_later: bool) -> Graph:
    if not (is_tested_later or _has_test(graph)):
        return graph
    tested = set(graph.outputs) if is_tested_later else set()
    changes: dict[Value, Value] = {}
    for node in reversed(graph.nodes):
        leads_to_test = not tested.isdisjoint(node.outputs) and node.op is not ops.ShapeOf
        if not (leads_to_test or _is_test(node) or any(map(_has_test, bodies(node).values()))):
            continue
        tested.update(x for x in node.inputs if x.type.is_float)
        if nested := {key: _keeping(body, True) for key, body in bodies(node).items()}:
            outputs = build(node.op, node.inputs, node.attributes | nested)
            changes.update(zip(node.outputs, outputs, strict=True))
        elif node.op in _ELEMENTWISE + _EXTREMES:
            y = build(node.op, node.inputs, node.attributes)[0]
            changes[node.outputs[0]] = ops.Select(_meets_nan(node), nan, y)
    return graph.substitute(changes)


def _is_test(node: Node) -> bool:
    """IsNaN, or `x == x`."""
    is_self_equal = node.op is ops.Equal and node.inputs[0] is node.inputs[1]
    return node.op is ops.IsNaN or (is_self_equal and node.inputs[0].type.is_float)


def _has_test(graph: Graph) -> bool:
    candidates = (x for body in graph.with_bodies() for x in body.nodes_of(ops.IsNaN, ops.Equal))
    return any(map(_is_test, candidates))


def _meets_nan(node: Node) -> Value:
    """For each element of the result, whether a NaN has gone into it."""
    if node.op in _ELEMENTWISE:
        return reduce(ops.LogicalOr, map(ops.IsNaN, node.inputs))
    x, *others = node.inputs
    op = ops.MaxPool if node.op is ops.MaxPool else ops.ReduceSum
    return build(op, [cast(ops.IsNaN(x), types.f32), *others], node.attributes)[0] > 0
