"""Quotients that the runtime would round to the wrong whole number."""

from moconv import ops
from moconv.builtin.ir.passes.placement import expansion
from moconv.graph import Graph, Node, Value, types
from moconv.lowerings.accurate import is_power_of_two, residual
from moconv.plugin import body_replacement

_ROUNDING = (ops.Floor, ops.Ceiling, ops.Round, ops.Convert)
_PASSING_ON = {
    ops.Abs, ops.Add, ops.Broadcast, ops.Clamp, ops.Concat, ops.Convert, ops.Divide, ops.Gather,
    ops.Maximum, ops.Minimum, ops.Multiply, ops.Negative, ops.ReduceMax, ops.ReduceMin, ops.Reshape,
    ops.Select, ops.Slice, ops.Split, ops.Squeeze, ops.Subtract, ops.Transpose, ops.Unsqueeze,
    ops.VariadicSplit,
}  # fmt: skip


@body_replacement(
    "ir.round-quotients", **expansion(before=["ir.quantize-in-floats", "ir.quantize"])
)
def round_quotients(graph: Graph) -> Graph:
    """`Floor(a / b)` becomes `Floor(rounded_quotient(a, b))`, and likewise for other rounding.

    The runtime multiplies by the reciprocal, which can be one unit off: floor(41 / 41) is 0.
    """
    changes = {
        node.outputs[0]: rounded_quotient(*node.inputs)
        for node in _leading_to_rounding(graph)
        if node.op is ops.Divide and not is_power_of_two(node.inputs[1])
    }
    return graph.substitute(changes)


def _leading_to_rounding(graph: Graph) -> list[Node]:
    pending = [
        node.inputs[0]
        for node in graph.nodes_of(*_ROUNDING)
        if node.op is not ops.Convert or node.outputs[0].type.is_integer
    ]
    found: dict[Node, None] = {}
    while pending:
        value = pending.pop()
        node = value.producer
        if value.type in (types.f32, types.f64) and node and node.op in _PASSING_ON:
            if node not in found:
                pending += node.inputs
            found[node] = None
    return list(found)


def rounded_quotient(a: Value, b: Value) -> Value:
    """a / b, corrected by one Newton step on its exact residual."""
    estimate = a / b
    correction = residual(a, estimate, b) / b
    is_usable = ops.Abs(correction) < ops.Abs(estimate)  # not so after an overflow
    return ops.Select(is_usable, estimate + correction, estimate)
