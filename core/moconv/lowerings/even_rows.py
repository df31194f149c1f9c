"""Checks that the results which a loop stacks have one shape.

The runtime makes room for all of them by the first, and a larger one then corrupts its heap.
"""

from collections.abc import Sequence

from moconv import ops
from moconv.graph import Graph, Value, constant, types
from moconv.lowerings.basics import require, shape_of, vector


def has_steady_shape(result: Value, operands: Sequence[Value]) -> bool:
    """Whether each size of a step's result is a number, or is known before the loop starts."""
    outer = {dim for x in operands for dim in x.shape or ()}
    outer.update(number for x in operands if x.known is not None for number in x.known.flat)
    return all(isinstance(dim, int) or dim in outer for dim in result.shape or ())


def with_even_rows(
    last: Sequence[Value], stacks: Sequence[Value]
) -> tuple[Sequence[Value], Sequence[Value]]:
    """What `loop` or `scan` returned, made to fail if a result's shape differs from the first."""
    if not stacks or (node := stacks[0].producer) is None:
        return last, stacks
    (trips, starts, *operands), body = node.inputs, node.attributes["body"]
    (number, *before), (goes_on, *after) = body.inputs, body.outputs
    doubtful = [row for row in after[len(last) :] if not has_steady_shape(row, operands)]
    if not doubtful:
        return last, stacks
    shapes = vector(*map(shape_of, doubtful))
    previous = Value(types.i64, shapes.shape)
    is_even = ops.Equal(number, 0) | ops.Equal(shapes, previous)
    rows = [require(row, is_even) if row in doubtful else row for row in after[len(last) :]]
    checked = Graph([number, previous, *before], [goes_on, shapes, *after[: len(last)], *rows])
    attributes = node.attributes | {"body": checked, "carried": 1 + len(last)}
    zeros = constant([0] * len(shapes.elements()))
    _, *outputs = ops.Loop(trips, starts, zeros, *operands, **attributes)
    return outputs[: len(last)], outputs[len(last) :]
