"""Convolutions and transposed convolutions, on channels-first tensors of any spatial rank."""

from collections.abc import Callable, Sequence

import numpy as np

from moconv import ops
from moconv.errors import ConversionError
from moconv.graph import Ints, Value
from moconv.graph.dims import same
from moconv.lowerings.basics import (
    arange,
    move_axis,
    pad_axis,
    per_channel,
    shape_of,
    size,
    sizes,
    slice_axis,
    vector,
)
from moconv.lowerings.padding import Window

_MOST_NATIVE_AXES = 3


def convolution(x: Value, weights: Value, window: Window, groups: int = 1) -> Value:
    """A plain or grouped convolution. The weights are [out, in / groups, *kernel]."""
    if len(window.kernel) > _MOST_NATIVE_AXES:
        cells = window.cells(x, 0) - window.pads(x, 0)[0]
        weights = ops.Reshape(weights, [0, -1, *window.kernel[1:]], special_zero=True)
        rest = window.without_first_axis()
        return _with_axis_folded(x, cells, lambda x: convolution(x, weights, rest, groups))
    if groups == 1:
        return ops.Convolution(x, weights, **window.attributes("kernel"))
    return ops.GroupConvolution(x, _grouped(weights, groups), **window.attributes("kernel"))


def transposed_convolution(
    x: Value,
    weights: Value,
    window: Window,
    output_padding: Ints,
    groups: int = 1,
    output_sizes: Sequence[Value | int] | None = None,
) -> Value:
    """A transposed convolution, without a bias. The window's pads are cut from the result.

    The weights are [in, out / groups, *kernel]. `same` padding cuts the result to size * stride,
    and `output_sizes` to those. An odd cell goes from the end for `same_upper`, and else from the
    start.
    """
    if len(output_padding) != len(window.kernel) or min(output_padding) < 0:
        raise ConversionError(
            f"output_padding must be {len(window.kernel)} numbers of at least 0, "
            f"not {list(output_padding)}"
        )
    odd_to_start = int(window.auto_pad != "same_upper")
    unpadded = window.unpadded()
    if output_sizes is not None:
        y = _spread(x, weights, unpadded, output_padding, groups)
        for axis, wanted in enumerate(output_sizes, 2):
            surplus = size(y, axis) - wanted
            start = (ops.Maximum(surplus, 0) + odd_to_start) / 2
            y = slice_axis(
                pad_axis(y, axis, 0, ops.Maximum(-surplus, 0)), axis, start, start + wanted
            )
        return y
    if window.auto_pad != "explicit":
        axes = zip(window.extents, output_padding, window.strides, strict=True)
        totals = [max(extent + extra - stride, 0) for extent, extra, stride in axes]
        window = unpadded._replace(
            pads_begin=tuple((total + odd_to_start) // 2 for total in totals),
            pads_end=tuple((total + 1 - odd_to_start) // 2 for total in totals),
        )
    return _spread(x, weights, window, output_padding, groups)


def add_bias(y: Value, bias: Value | None) -> Value:
    """y plus a vector along its channels, or y itself without a bias."""
    if bias is None:
        return y
    if bias.rank != 1:
        raise ConversionError(f"the bias must be a vector, not {bias.describe()}")
    if y.shape is None:
        return y + bias  # only carries the unknown rank on: no such graph can be saved
    same(y.dims[1], bias.dims[0], "the numbers of filters and of biases")
    return y + per_channel(bias, y.rank)


def _spread(x: Value, weights: Value, window: Window, output_padding: Ints, groups: int) -> Value:
    if len(window.kernel) > _MOST_NATIVE_AXES:
        stride, begin, end = window.strides[0], window.pads_begin[0], window.pads_end[0]
        count = (size(x, 2) - 1) * stride + (window.extents[0] + output_padding[0] - begin - end)
        taps = np.arange(window.kernel[0]) * window.dilations[0]
        spread = ops.Unsqueeze(arange(count), [1]) + (begin - taps)
        cells = ops.Select(ops.Equal(spread % stride, 0), spread / stride, -1)
        weights = ops.Reshape(
            move_axis(weights, 2, 1), vector(-1, size(weights, 1), *window.kernel[1:])
        )
        rest = window.without_first_axis()
        return _with_axis_folded(
            x, cells, lambda x: _spread(x, weights, rest, output_padding[1:], groups)
        )
    attributes = window.attributes("kernel") | {"output_padding": output_padding}
    if groups == 1:
        return ops.ConvolutionBackpropData(x, weights, **attributes)
    return ops.GroupConvolutionBackpropData(x, _grouped(weights, groups), **attributes)


def _grouped(weights: Value, groups: int) -> Value:
    count = weights.dims[0]
    if groups < 1 or (isinstance(count, int) and count % groups):
        raise ConversionError(f"weights {weights.describe()} do not divide into {groups} groups")
    return ops.Reshape(weights, vector(groups, -1, slice_axis(shape_of(weights), 0, 1)))


def _with_axis_folded(x: Value, cells: Value, convolve: Callable[[Value], Value]) -> Value:
    """Convolve with one spatial axis fewer: its positions join the batch, its taps the channels.

    `cells` is [positions, taps] and says which cell each tap reads. One outside reads zeros.
    """
    length = size(x, 2)
    cells = ops.Select((cells >= 0) & (cells < length), cells, length)
    windows = move_axis(ops.Gather(pad_axis(x, 2, 0, 1), cells, 2), 2, 1)
    batch, positions, channels, taps = (size(windows, axis) for axis in range(4))
    rest = sizes(x, range(3, x.rank))
    y = convolve(ops.Reshape(windows, vector(batch * positions, channels * taps, rest)))
    return move_axis(ops.Reshape(y, vector(batch, positions, sizes(y, range(1, y.rank)))), 1, 2)
