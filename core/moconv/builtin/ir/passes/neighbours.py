"""Which nodes the runtime may find next to a value, once it has dropped what does nothing.

Its fusions match the simplified graph, so a pass that prevents one has to look as far.
"""

from collections.abc import Iterator

import numpy as np

from moconv import ops
from moconv.graph import Declaration, Graph, Node, Value

MOST_STEPS = 8
"""No pattern of the runtime is longer."""
_NEUTRAL: dict[Declaration, int] = {
    ops.Add: 0, ops.Subtract: 0, ops.Multiply: 1, ops.Divide: 1, ops.Power: 1,
}  # fmt: skip
_IDLE_IF_THE_SHAPE_STAYS = (ops.Broadcast, ops.Gather, ops.Pad, ops.Slice, ops.Tile, ops.Transpose)


def readers(x: Value, graph: Graph) -> list[Node | None]:
    """The uses of x's elements. The runtime can find its shape elsewhere."""
    return [use for use in graph.uses(x) if not (use and use.op is ops.ShapeOf)]


def with_constant(node: Node) -> tuple[Value, Value] | None:
    """The computed operand and the constant one, of a node that has one of each."""
    if len(node.inputs) != 2:
        return None
    a, b = node.inputs
    if is_constant(a) == is_constant(b):
        return None
    return (b, a) if is_constant(a) else (a, b)


def is_constant(x: Value) -> bool:
    """Whether it is a constant, or made of a few, so that the runtime folds it."""
    pending = [x]
    for _ in range(2 * MOST_STEPS):
        value = pending.pop()
        if not (value.tensor or value.producer):
            return False
        pending += (
            [y for y in value.producer.inputs[::-1] if not y.tensor] if value.producer else []
        )
        if not pending:
            return True
    return False


def passed_on(node: Node) -> Value | None:
    """The input that the runtime may use in place of the node's output."""
    x, y = node.inputs[0], node.outputs[0]
    if node.op.reshapes or node.op is ops.Convert:
        return x
    if node.op in _IDLE_IF_THE_SHAPE_STAYS:
        return x if x.may_equal(y) else None
    if node.op in _NEUTRAL:
        for x, other in (node.inputs, node.inputs[::-1]):
            if other.tensor and _is_filled_with(other, _NEUTRAL[node.op]):
                return x
    return None


def _is_filled_with(x: Value, number: int) -> bool:
    return x.known is not None and bool(np.all(x.known == number))


def producers(x: Value) -> Iterator[Node]:
    """Its producer, and those that may take that one's place."""
    value: Value | None = x
    for _ in range(MOST_STEPS):
        if value is None or value.producer is None:
            return
        yield value.producer
        value = passed_on(value.producer)
