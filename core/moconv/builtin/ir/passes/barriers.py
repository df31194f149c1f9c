"""Keeps the runtime from fusing, sharing or overwriting a value."""

from moconv import ops
from moconv.graph import Node, Value, types
from moconv.graph.builder import build, unfolded


def barrier(x: Value) -> Value:
    """A copy of x that none of the runtime's rewrites sees through.

    It reads x twice, so x's producer cannot take it in, and it has memory of its own. On a constant
    it is computed as the model compiles, which gives a new constant.
    """
    return unfolded(ops.LogicalOr if x.type is types.boolean else ops.Maximum, [x, x])


def behind_barrier(node: Node, x: Value) -> Value:
    """The node's first output, with a barrier in place of its input x."""
    inputs = [barrier(x) if value is x else value for value in node.inputs]
    return build(node.op, inputs, node.attributes)[0]


def before_barrier(node: Node) -> Value:
    """The node's first output, which its readers get only through a barrier."""
    return barrier(build(node.op, node.inputs, node.attributes)[0])
