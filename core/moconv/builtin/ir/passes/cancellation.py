"""Differences of large products, of which bfloat16 leaves only the rounding errors."""

from moconv import ops
from moconv.builtin.ir.passes.neighbours import is_constant
from moconv.builtin.ir.passes.placement import expansion
from moconv.graph import Graph, Value
from moconv.plugin import Pattern, body_replacement

_SCALED = Pattern(ops.Multiply, "x", "factor")
_SCALED_MEAN = Pattern(ops.Multiply, "mean", "factor")
_NEGATED_MEAN = Pattern(ops.Multiply, Pattern(ops.Negative, "mean"), "factor")
_SHIFTS = (
    Pattern(ops.Subtract, "offset", _SCALED_MEAN),
    Pattern(ops.Add, _NEGATED_MEAN, "offset"),
    _NEGATED_MEAN,
)
_NORMS = [Pattern(ops.Add, _SCALED, shift) for shift in _SHIFTS]


@body_replacement("ir.late-centering", **expansion())
def late_centering(graph: Graph) -> Graph:
    """`x * f + (offset - mean * f)`, as TensorFlow normalizes, becomes `(x - mean) * f + offset`.

    In bfloat16, the two products are rounded by more than they differ where x hardly varies.
    """
    changes: dict[Value, Value] = {}
    for node in graph.nodes_of(ops.Add) if graph.nodes_of(ops.ReduceMean) else ():
        if not all(x.producer and x.type.is_float for x in node.inputs):
            continue
        found = next(filter(None, (norm.match(node, graph) for norm in _NORMS)), None)
        if found and not is_constant(found["mean"]):
            y = (found["x"] - found["mean"]) * found["factor"]
            changes[node.outputs[0]] = y + found["offset"] if "offset" in found else y
    return graph.substitute(changes)
