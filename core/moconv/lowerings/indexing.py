"""Masks and orders that are computed from indices."""

from moconv import ops
from moconv.graph import Value, types
from moconv.graph.dims import normal_axes
from moconv.lowerings.basics import along, arange, cast, size, transpose


def one_hot_mask(indices: Value, depth: Value, axis: int) -> Value:
    """Booleans with a new axis of size `depth`, which are true at each index."""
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


def non_negative_indices(indices: Value, lengths: Value) -> Value:
    """The indices with the lengths added to negative ones, which count from the end."""
    if indices.tensor and (indices.array("indices") >= 0).all():
        return indices
    return ops.Select(indices < 0, indices + cast(lengths, indices.type), indices)


def trilu(x: Value, diagonal: Value | int, is_upper: bool) -> Value:
    """The upper or the lower triangle of the last two axes, with zeros beyond a diagonal."""
    diagonals = arange(size(x, -1)) - ops.Unsqueeze(arange(size(x, -2)), [1])
    return ops.Select(diagonals >= diagonal if is_upper else diagonals <= diagonal, x, 0)


def roll(x: Value, shift: Value | int, axis: int) -> Value:
    """x shifted toward the end of an axis. What leaves there comes back at the start."""
    count = size(x, axis)
    return ops.Gather(x, (arange(count) - shift) % count, axis)


def frames(x: Value, axis: int, length: Value | int, step: Value | int) -> Value:
    """x with the axes [frame, length] in place of one, cut from it every `step` elements."""
    starts = ops.Range(0, size(x, axis) - length + 1, step, output_type=types.i64)
    return ops.Gather(x, ops.Unsqueeze(starts, [1]) + arange(length), axis)


def channel_shuffle(x: Value, groups: int) -> Value:
    """x with the channels of its groups interleaved, as in ShuffleNet."""
    order = ops.Transpose(ops.Reshape(arange(size(x, 1)), [groups, -1]), [1, 0])
    return ops.Gather(x, ops.Reshape(order, [-1]), 1)
