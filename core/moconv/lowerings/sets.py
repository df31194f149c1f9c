"""Distinct values, and the search among sorted ones."""

from collections.abc import Sequence

from moconv import ops
from moconv.errors import ConversionError
from moconv.graph import Value, types
from moconv.graph.dims import bounds
from moconv.lowerings.basics import (
    full,
    move_axis,
    pad_axis,
    require,
    shape_of,
    size,
    vector,
)
from moconv.lowerings.loops import scan


def unique(x: Value, axis: int | None, is_sorted: bool = True) -> Sequence[Value]:
    """As Unique, of all elements or of the slices along an axis, perhaps in order of appearance."""
    if axis is None:
        return _distinct(flat := ops.Reshape(x, [-1]), flat, 0, is_sorted)
    if 0 in x.dims:
        raise ConversionError("its input has no elements")
    # Rank the slices one element after another.
    count = size(x, axis)
    columns = ops.Transpose(ops.Reshape(move_axis(x, axis, 0), vector(count, -1)), [1, 0])

    def refine(
        ranks: list[Value], column: list[Value], kept: list[Value]
    ) -> tuple[list[Value], list[Value]]:
        keys = ranks[0] * size(ranks[0], 0) + ops.Unique(column[0])[2]
        return [ops.Unique(keys)[2]], []

    (ranks,), _ = scan(refine, [full(vector(count), 0, types.i64)], [columns])
    return _distinct(x, ranks, axis, is_sorted)


def _distinct(x: Value, keys: Value, axis: int, is_sorted: bool) -> Sequence[Value]:
    _, firsts, inverse, counts = ops.Unique(keys)
    if not is_sorted:  # the runtime's own order of appearance is right only if all outputs are used
        firsts, order = ops.TopK(firsts, size(firsts, 0), axis=0, mode="min")
        _, places = ops.TopK(order, size(order, 0), axis=0, mode="min")
        inverse, counts = ops.Gather(places, inverse, 0), ops.Gather(counts, order, 0)
    return ops.Gather(x, firsts, axis), firsts, inverse, counts


def search_sorted(sequence: Value, x: Value, right: bool = False) -> Value:
    """How many of a sequence are below each element of x, or with `right` not above it.

    It is a binary search along the last axis. Further axes of the sequence pair up with those of x.
    """
    count = size(sequence, -1)
    steps = int(min(bounds(sequence.dims[-1])[1], ops.END)).bit_length()
    padded = pad_axis(sequence, -1, 1, 0)  # so that a count is the index of its last element
    found = full(shape_of(x), 0, types.i64)
    for step in reversed(range(steps)):
        further = ops.Minimum(found + 2**step, count)
        last = ops.Gather(padded, further, sequence.rank - 1, batch_dims=sequence.rank - 1)
        found = ops.Select(last > x if right else last >= x, found, further)
    return require(found, count <= 2**steps - 1)


def is_in(x: Value, members: Value) -> Value:
    """Whether each element of x is among the members, in memory that grows with their sum."""
    members = ops.Reshape(members, [-1])
    if members.type.is_float:
        members = ops.Gather(members, ops.Reshape(ops.NonZero(~ops.IsNaN(members)), [-1]), 0)
    ordered, _ = ops.TopK(members, size(members, 0), axis=0, mode="min")
    places = search_sorted(ordered, x)
    return (places < size(members, 0)) & ops.Equal(
        ops.Gather(pad_axis(ordered, 0, 0, 1), places, 0), x
    )
