"""Convolutions. A filter is [*kernel, in, out]."""

from math import prod

from moconv import ConversionError, ops
from moconv.graph import Ints, Value, constant, types
from moconv.graph.dims import same, static
from moconv.lowerings.basics import (
    cast,
    pad_axis,
    require,
    shape_of,
    size,
    sizes,
    slice_axis,
    transpose,
    vector,
)
from moconv.lowerings.convolution import convolution, transposed_convolution
from moconv.lowerings.layouts import channels_first, in_layout
from moconv.lowerings.padding import Window
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_tf.extractors.conventions import Format, Padding, spatial, window

extractor = Extractors()


def _kernel(filter: Value) -> Ints:
    if not (kernel := static(filter.dims[:-2])):
        raise ConversionError(
            f"the kernel's size must be known, but the filter is {filter.describe()}"
        )
    return kernel


def _last_axes_first(filter: Value) -> Value:
    return transpose(filter, [filter.rank - 1, filter.rank - 2, *range(filter.rank - 2)])


@extractor("Conv2D", "Conv3D", "DepthwiseConv2dNative")
def conv(
    x: Value,
    filter: Value,
    *,
    strides: Ints,
    padding: Padding,
    data_format: Format = "NHWC",
    dilations: Ints = (),
    explicit_paddings: Ints = (),
    node: SourceNode,
) -> Value:
    """A filter with fewer channels than x makes groups. A depthwise one is [h, w, in, times]."""
    sliding = window(_kernel(filter), data_format, padding, strides, dilations, explicit_paddings)
    x = channels_first(x, data_format)
    channels, depth = x.dims[1], filter.dims[-2]
    if node.operator == "DepthwiseConv2dNative":
        channels, depth = same(channels, depth, "the channels of the input and of the filter"), 1
        filter = ops.Reshape(filter, [*sliding.kernel, 1, -1])
        if not isinstance(channels, int):
            raise ConversionError("its number of channels is not known")
    groups = (
        channels // depth if isinstance(channels, int) and isinstance(depth, int) and depth else 1
    )
    return in_layout(convolution(x, _last_axes_first(filter), sliding, groups), data_format)


@extractor("Conv2DBackpropInput", "Conv3DBackpropInputV2")
def conv_transpose(
    shape: Value,
    filter: Value,
    x: Value,
    *,
    strides: Ints,
    padding: Padding,
    data_format: Format = "NHWC",
    dilations: Ints = (),
    explicit_paddings: Ints = (),
) -> Value:
    """The gradient of a convolution whose input had this shape, or just these spatial sizes."""
    sliding = window(_kernel(filter), data_format, padding, strides, dilations, explicit_paddings)
    x, count = channels_first(x, data_format), len(sliding.kernel)
    listed, groups = shape.elements(), 1
    if len(listed) != count:
        first, channels = (2, listed[1]) if data_format[1] == "C" else (1, listed[-1])
        shape = slice_axis(shape, 0, first, first + count)
        if isinstance(channels, int) and isinstance(depth := filter.dims[-2], int) and depth:
            groups = channels // depth
    y = _spread(x, _last_axes_first(filter), sliding, groups, cast(shape, types.i64))
    return in_layout(y, data_format)


def _spread(x: Value, weights: Value, sliding: Window, groups: int, wanted: Value) -> Value:
    """The wanted sizes decide how much is cut from each end of the full result."""
    axes, none = range(2, x.rank), (0,) * len(sliding.kernel)
    surplus = (sizes(x, axes) - 1) * sliding.strides + sliding.extents - wanted
    is_same = sliding.auto_pad != "explicit"
    begin = ops.Maximum(surplus, 0) / 2 if is_same else constant(sliding.pads_begin)
    plain = sliding._replace(pads_begin=none, pads_end=none, auto_pad="explicit")
    if (total := static(surplus.elements())) and (front := static(begin.elements())):
        back = [all - some for all, some in zip(total, front, strict=True)]
        plain = plain._replace(pads_begin=front, pads_end=tuple(max(cut, 0) for cut in back))
        y = transposed_convolution(x, weights, plain, tuple(max(-cut, 0) for cut in back), groups)
        return ops.Reshape(y, require(shape_of(y), ops.Equal(surplus, total)))
    y = transposed_convolution(x, weights, plain, tuple(step - 1 for step in plain.strides), groups)
    return ops.Slice(y, begin, begin + wanted, [1] * len(axes), list(axes))


@extractor("ExtractImagePatches")
def patches(x: Value, *, ksizes: Ints, strides: Ints, rates: Ints, padding: Padding) -> Value:
    """A patch's numbers run over its rows, its columns and then the channels."""
    sliding = window(spatial(ksizes, "NHWC", "ksizes"), "NHWC", padding, strides, rates)
    planar, cells = channels_first(x, "NHWC"), []
    for axis in (0, 1):
        x = pad_axis(x, axis + 1, *sliding.pads(planar, axis))
        cells.append(sliding.cells(planar, axis))
    y = transpose(ops.Gather(ops.Gather(x, cells[1], 2), cells[0], 1), [0, 1, 3, 2, 4, 5])
    return ops.Reshape(y, vector(sizes(y, range(3)), prod(sliding.kernel) * size(x, 3)))
