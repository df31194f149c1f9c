"""Masks and orders that are computed from indices."""

from moconv import ops
from moconv.graph import Value, types
from moconv.graph.dims import normal_axes
from moconv.lowerings.basics import along, arange, cast, size, transpose


def is_hot(indices: Value, depth: Value, axis: int) -> Value:
    """Adds an axis of `depth` flags, which are true at each index."""
    hot = ops.Unsqueeze(cast(indices, types.i64), [axis])
    return ops.Equal(hot, along(arange(cast(depth, types.i64)), axis, hot.rank))


def reverse_sequences(x: Value, lengths: Value, time_axis: int, batch_axis: int) -> Value:
    """Reverses each sequence up to its own length, and leaves its padding in place."""
    first = normal_axes((batch_axis, time_axis), x.rank)
    order = [*first, *(axis for axis in range(x.rank) if axis not in first)]
    steps, ends = arange(size(x, time_axis)), ops.Unsqueeze(cast(lengths, types.i64), [1])
    y = ops.Gather(
        transpose(x, order), ops.Select(steps < ends, ends - 1 - steps, steps), 1, batch_dims=1
    )
    return transpose(y, [order.index(axis) for axis in range(x.rank)])
