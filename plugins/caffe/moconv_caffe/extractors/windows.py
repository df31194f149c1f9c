"""Convolutions and pooling."""

from collections.abc import Sequence
from typing import Any, Literal

from moconv import ConversionError, ops
from moconv.graph import Ints, Value
from moconv.graph.dims import static
from moconv.lowerings.basics import (
    concat,
    element_count,
    flatten,
    is_known_false,
    require,
    size,
    sizes,
)
from moconv.lowerings.convolution import add_bias, convolution, transposed_convolution
from moconv.lowerings.padding import Window
from moconv.lowerings.pooling import average_pool, max_pool
from moconv.plugin import Extractors, listed
from moconv.source import SourceNode
from moconv_caffe.extractors.conventions import Blobs, SomeInts, weights

extractor = Extractors()


def _window(
    x: Value,
    *,
    kernel_size: SomeInts = (),
    kernel_h: int | None = None,
    kernel_w: int | None = None,
    pad: SomeInts = 0,
    pad_h: int | None = None,
    pad_w: int | None = None,
    stride: SomeInts = 1,
    stride_h: int | None = None,
    stride_w: int | None = None,
    dilation: SomeInts = 1,
) -> Window:
    def each(values: SomeInts, height: int | None = None, width: int | None = None) -> Ints:
        if height is not None or width is not None:
            return height or 0, width or 0
        return listed(values) * (x.rank - 2 if len(listed(values)) == 1 else 1)

    pads = each(pad, pad_h, pad_w)
    kernel, strides = each(kernel_size, kernel_h, kernel_w), each(stride, stride_h, stride_w)
    if len(kernel) != x.rank - 2:
        raise ConversionError(f"a kernel of {list(kernel)} does not fit {x.describe()}")
    return Window(kernel, strides, each(dilation), pads, pads).checked()


@extractor(
    "Convolution",
    "ConvolutionDepthwise",
    "DepthwiseConvolution",
    "Deconvolution",
    passes_on=_window,
)
def conv(
    *inputs: Value,
    num_output: int,
    blobs: Blobs = (),
    axis: Literal[1] = 1,
    bias_term: bool = True,
    group: int = 1,
    node: SourceNode,
    **sliding: Any,
) -> Sequence[Value]:
    """Each bottom gives a top, with the same weights."""
    if not inputs or group < 1:
        raise ConversionError("it needs a bottom, and a group of at least 1")
    window, is_transposed = _window(inputs[0], **sliding), node.operator == "Deconvolution"
    channels = (-1, num_output // group) if is_transposed else (num_output, -1)
    filters, *bias = weights(blobs, (*channels, *window.kernel), *[[num_output]] * bias_term)
    if node.operator == "ConvolutionDepthwise":
        group = num_output
    results = (
        transposed_convolution(x, filters, window, (0,) * len(window.kernel), group)
        if is_transposed
        else convolution(x, filters, window, group)
        for x in inputs
    )
    return [add_bias(y, bias[0] if bias else None) for y in results]


@extractor("Pooling", passes_on=_window)
def pooling(
    x: Value,
    *,
    ceil_mode: bool = True,
    global_pooling: bool = False,
    pool: Literal["MAX", "AVE"] = "MAX",
    round_mode: Literal["CEIL", "FLOOR"] = "CEIL",
    **sliding: Any,
) -> Sequence[Value]:
    """A second top, the mask, has each maximum's index within its plane."""
    if global_pooling:
        reduce = ops.ReduceMax if pool == "MAX" else ops.ReduceMean
        return [reduce(x, range(2, x.rank), keep_dims=True)]
    window, rounds_up = _window(x, **sliding), ceil_mode and round_mode == "CEIL"
    if rounds_up and not any(window.pads_begin):
        x = _without_empty_windows(x, window)
    if pool == "MAX":
        y, indices = max_pool(x, window, rounds_up)
        return y, indices % element_count(sizes(x, range(2, x.rank)))
    return [average_pool(x, window, count_padding=True, ceil_mode=rounds_up)]


@extractor("SPP")
def spatial_pyramid(x: Value, *, pyramid_height: int, pool: Literal["MAX", "AVE"] = "MAX") -> Value:
    """The windows follow from the sizes, so those have to be fixed."""
    if pyramid_height == 1:
        return pooling(x, global_pooling=True, pool=pool)[0]
    if (lengths := static(x.dims[2:])) is None:
        raise ConversionError("it needs a fixed height and width", advice="Give them with --input.")
    x, levels = require(x, ops.Equal(sizes(x, [2, 3]), lengths)), []
    for bins in (2**level for level in range(pyramid_height)):
        kernel = tuple(-(-length // bins) for length in lengths)
        pads = tuple(
            (k * bins - length + 1) // 2 for k, length in zip(kernel, lengths, strict=True)
        )
        if any(pad >= k for pad, k in zip(pads, kernel, strict=True)):
            raise ConversionError(f"{x.describe()} is too small for {bins} bins")
        levels.append(
            flatten(pooling(x, pool=pool, kernel_size=kernel, stride=kernel, pad=pads)[0])
        )
    return concat(levels, 1)


def _without_empty_windows(x: Value, window: Window) -> Value:
    """Unpadded, Caffe keeps a last window that starts past the end, and fills it with no number."""
    for axis, (kernel, stride) in enumerate(zip(window.kernel, window.strides, strict=True), 2):
        if stride > kernel:
            is_inside = (size(x, axis) - kernel + stride - 1) / stride * stride < size(x, axis)
            if is_known_false(is_inside):
                raise ConversionError(f"its last window lies outside axis {axis}")
            x = require(x, is_inside)
    return x
