"""Pooling, on channels-first tensors with up to three spatial axes."""

from collections.abc import Sequence
from math import inf, prod

import numpy as np

from moconv import ops
from moconv.errors import ConversionError
from moconv.graph import Value, constant
from moconv.lowerings.basics import (
    arange,
    cast,
    flat_indices,
    full,
    move_axis,
    shape_of,
    size,
    sizes,
    vector,
)
from moconv.lowerings.convolution import convolution
from moconv.lowerings.padding import Window


def max_pool(x: Value, window: Window, ceil_mode: bool = False) -> Sequence[Value]:
    """Max pooling: the maxima, and their indices in the flattened input."""
    _check(window)
    return ops.MaxPool(x, **(window.rounded_up() if ceil_mode else window).attributes())


def pad_and_max_pool(x: Value, window: Window) -> Sequence[Value]:
    """What `max_pool` gives, from a Pad and a MaxPool that has no padding of its own."""
    begin, end = zip(*(window.pads(x, axis) for axis in range(x.rank - 2)), strict=True)

    def padded(value: Value, fill: float) -> Value:
        return ops.Pad(value, vector(0, 0, *begin), vector(0, 0, *end), fill, pad_mode="constant")

    lowest = -inf if x.type.is_float else x.type.limits[0]
    y, places = ops.MaxPool(padded(x, lowest), **window.unpadded().attributes())
    return y, ops.Gather(ops.Reshape(padded(flat_indices(shape_of(x)), 0), [-1]), places, 0)


def average_pool(x: Value, window: Window, count_padding: bool, ceil_mode: bool = False) -> Value:
    """Average pooling.

    `count_padding` counts the window's own padding, but never what `ceil_mode` adds.
    """
    _check(window)
    rounded = window.rounded_up() if ceil_mode else window
    if count_padding and rounded != window:
        x = ops.Pad(x, [0, 0, *window.pads_begin], [0, 0, *window.pads_end], 0, pad_mode="constant")
        overhang = tuple(a - b for a, b in zip(rounded.pads_end, window.pads_end, strict=True))
        rounded = window._replace(pads_begin=(0,) * len(overhang), pads_end=overhang)
        count_padding = False
    if max(window.dilations) == 1:
        return ops.AvgPool(x, exclude_pad=not count_padding, **rounded.attributes("dilations"))
    if count_padding:
        return _window_sums(x, rounded) / prod(window.kernel)
    ones = full(vector(1, 1, sizes(x, range(2, x.rank))), 1, x.type)
    return _window_sums(x, rounded) / _window_sums(ones, rounded)


def _window_sums(x: Value, window: Window) -> Value:
    planes = ops.Reshape(x, vector(-1, 1, sizes(x, range(2, x.rank))))
    sums = convolution(planes, constant(np.ones((1, 1, *window.kernel)), x.type), window)
    return ops.Reshape(sums, vector(sizes(x, [0, 1]), sizes(sums, range(2, x.rank))))


def _check(window: Window) -> None:
    if len(window.kernel) > 3:
        raise ConversionError("pooling over more than 3 spatial axes is not supported")
    for pads in (window.pads_begin, window.pads_end):
        if any(pad >= extent for pad, extent in zip(pads, window.extents, strict=True)):
            raise ConversionError(f"pads {list(pads)} must be smaller than the window")


def adaptive_average_pool(x: Value, counts: Sequence[Value | int]) -> Value:
    """Average pooling of the last axes to these sizes. A cell averages those that it touches."""
    axes = range(x.rank - len(counts), x.rank)
    if all(count == 1 for count in counts):
        return ops.ReduceMean(x, axes, keep_dims=True)
    for axis, count in zip(axes, counts, strict=True):
        length = size(x, axis)
        outer, inner = ops.Unsqueeze(arange(count), [1]), arange(length)
        touches = ((inner + 1) * count > outer * length) & (inner * count < (outer + 1) * length)
        shares = cast(touches, x.type) / ops.ReduceSum(cast(touches, x.type), [1], keep_dims=True)
        x = move_axis(ops.MatMul(move_axis(x, axis, -1), shares, transpose_b=True), -1, axis)
    return x
