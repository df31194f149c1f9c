"""Integer ops in which the runtime saturates or rounds."""

from moconv import ops
from moconv.builtin.ir.passes.barriers import barrier
from moconv.builtin.ir.passes.placement import expansion, guard
from moconv.graph import Graph, Node, Value, types
from moconv.graph.builder import build
from moconv.lowerings.arithmetic import wrap_integer
from moconv.lowerings.basics import (
    cast,
)
from moconv.plugin import body_replacement, op_replacement

_ARITHMETIC = (
    ops.Abs, ops.Add, ops.CumSum, ops.Divide, ops.Einsum, ops.MatMul, ops.Multiply, ops.Negative,
    ops.Power, ops.ReduceProd, ops.ReduceSum, ops.Subtract,
)  # fmt: skip


@op_replacement("ir.narrow-integers", *_ARITHMETIC, **expansion())
def narrow_integers(node: Node) -> Value | None:
    """8- and 16-bit arithmetic is done in 32 bits, and then wrapped.

    The runtime saturates where it should wrap, and rounds quotients.
    """
    type = node.outputs[0].type
    if not type.is_integer or type.bits >= 32:
        return None
    inputs = [cast(x, types.i32) if x.type is type else x for x in node.inputs]
    (wide,) = build(node.op, inputs, node.attributes)
    return wrap_integer(wide, type)


@body_replacement("ir.integer-reductions", **guard(after=["ir.computed-axes"]))
def integer_reductions(graph: Graph) -> Graph:
    """Puts a barrier between an integer reduction and the arithmetic after it.

    Fused into the reduction, that gives wrong rows, and rounds quotients to nearest.
    """
    changes = {}
    for node in graph.nodes_of(*ops.REDUCTIONS):
        (y,) = node.outputs
        if y.type.is_integer and any(use and use.op.elementwise for use in graph.uses(y)):
            (again,) = build(node.op, node.inputs, node.attributes)
            changes[y] = barrier(again)
    return graph.substitute(changes)
