"""Keeps the runtime from fusing, sharing or overwriting a value."""

from moconv import ops
from moconv.graph import Value, types
from moconv.graph.builder import unfolded


def barrier(x: Value) -> Value:
    """A copy of x that none of the runtime's rewrites sees through.

    It reads x twice, so x's producer cannot take it in, and it has memory of its own. On a constant
    it is computed as the model compiles, which gives a new constant.
    """
    return unfolded(ops.LogicalOr if x.type is types.boolean else ops.Maximum, [x, x])
