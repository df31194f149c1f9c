"""Checks that the results which a loop stacks have one shape.

The runtime makes room for all of them by the first, and a larger one then corrupts its heap.
"""

from collections.abc import Sequence

from moconv import ops
from moconv.graph import Graph, Value, constant, types
from moconv.lowerings.basics import arange, require, size, vector

_UNSEEN = -1000
"""No size, and no axis: a constant that a loop shares with a reduction crashes the runtime."""


def unsteady_axes(result: Value, operands: Sequence[Value]) -> list[int]:
    """The axes of a step's result whose sizes are not known before the loop starts."""
    outer = {dim for x in operands for dim in x.shape or ()}
    outer.update(number for x in operands if x.known is not None for number in x.known.flat)
    dims = enumerate(result.shape or ())
    return [axis for axis, dim in dims if not (isinstance(dim, int) or dim in outer)]


def with_even_rows(
    last: Sequence[Value], stacks: Sequence[Value]
) -> tuple[Sequence[Value], Sequence[Value]]:
    """What `loop` or `scan` returned, made to fail if a result's shape differs from the first.

    Such a result is fitted to the first, and the check follows the loop, where its failure shows.
    """
    if not stacks or (node := stacks[0].producer) is None:
        return last, stacks
    (trips, starts, *operands), body = node.inputs, node.attributes["body"]
    (number, *before), (goes_on, *after) = body.inputs, body.outputs
    carried, rows = after[: len(last)], after[len(last) :]
    places = [(at, axis) for at, row in enumerate(rows) for axis in unsteady_axes(row, operands)]
    if not places:
        return last, stacks

    # The loop also carries the first sizes, and any others that it has seen since.
    remembered, seen = (Value(types.i64, (len(places),)) for _ in range(2))
    found = vector(*(size(rows[at], axis) for at, axis in places))
    first = ops.Select(remembered < 0, found, remembered)
    others = ops.Select(ops.Equal(found, first), seen, found)
    for place, (at, axis) in enumerate(places):
        rows[at] = _fitted(rows[at], axis, ops.Gather(first, place, 0))
    body = Graph([number, remembered, seen, *before], [goes_on, first, others, *carried, *rows])

    unseen = constant([_UNSEEN] * len(places))
    attributes = node.attributes | {"body": body, "carried": 2 + len(last)}
    _, other_sizes, *outputs = ops.Loop(trips, starts, unseen, unseen, *operands, **attributes)
    is_even = other_sizes < 0
    return outputs[: len(last)], [require(stack, is_even) for stack in outputs[len(last) :]]


def _fitted(x: Value, axis: int, length: Value) -> Value:
    """Cropped to a length, or filled up with its last slice."""
    return ops.Gather(x, ops.Minimum(arange(length), size(x, axis) - 1), axis)
