"""Convolutions and pooling. Each also takes an input without a batch axis."""

from collections.abc import Callable
from math import prod
from typing import Any, Literal

from moconv import ConversionError, ops
from moconv.graph import Ints, Value
from moconv.graph.dims import static
from moconv.lowerings import pooling
from moconv.lowerings.basics import (
    arange,
    element_count,
    pad_axis,
    size,
    sizes,
    transpose,
    vector,
)
from moconv.lowerings.convolution import add_bias, convolution, transposed_convolution
from moconv.lowerings.padding import Window
from moconv.lowerings.unpooling import fold, unpool_planes
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_torch.extractors.conventions import Sizes, for_each_axis

extractor = Extractors(by_name=True)


def _batched(x: Value, rank: int, apply: Callable[[Value], Value]) -> Value:
    return apply(x) if x.rank == rank + 2 else ops.Squeeze(apply(ops.Unsqueeze(x, [0])), [0])


def _window(kernel: Ints, stride: Ints, padding: Ints, dilation: Ints, rank: int) -> Window:
    kernel, stride, dilation, pads = (
        for_each_axis(x, rank) for x in (kernel, stride or kernel, dilation, padding)
    )
    return Window(kernel, stride, dilation, pads, pads).checked()


@extractor("aten.conv1d", "aten.conv2d", "aten.conv3d", "aten.convolution")
def conv(
    x: Value,
    weight: Value,
    bias: Value | None = None,
    stride: Ints = (1,),
    padding: Ints | Literal["same", "valid"] = (0,),
    dilation: Ints = (1,),
    transposed: bool = False,
    output_padding: Ints = (0,),
    groups: int = 1,
) -> Value:
    if (kernel := static(weight.dims[2:])) is None:
        raise ConversionError("the kernel's size is not known")
    rank = len(kernel)
    window = _window(kernel, stride, (0,) if isinstance(padding, str) else padding, dilation, rank)
    window = window._replace(auto_pad="same_upper") if padding == "same" else window

    def apply(x: Value) -> Value:
        if transposed:
            extra = for_each_axis(output_padding, rank)
            return add_bias(transposed_convolution(x, weight, window, extra, groups), bias)
        return add_bias(convolution(x, weight, window, groups), bias)

    return _batched(x, rank, apply)


@extractor(
    "aten.conv_transpose1d", "aten.conv_transpose2d", "aten.conv_transpose3d", passes_on=conv
)
def conv_transpose(**arguments: Any) -> Value:
    arguments["transposed"] = True
    return conv(**arguments)


def _rank_of(node: SourceNode) -> int:
    return int(next(filter(str.isdigit, node.operator)))


@extractor(*(f"aten.max_pool{rank}d{end}" for rank in (1, 2, 3) for end in ("", "_with_indices")))
def max_pool(
    x: Value,
    kernel_size: Ints,
    node: SourceNode,
    stride: Ints = (),
    padding: Ints = (0,),
    dilation: Ints = (1,),
    ceil_mode: bool = False,
) -> tuple[Value, Value]:
    """The indices count within each plane."""
    window = _window(kernel_size, stride, padding, dilation, rank := _rank_of(node))
    y = _batched(x, rank, lambda x: pooling.max_pool(x, window, ceil_mode)[0])
    indices = _batched(x, rank, lambda x: pooling.max_pool(x, window, ceil_mode)[1])
    return y, indices % element_count(sizes(x, range(-rank, 0)))


@extractor("aten.avg_pool1d", "aten.avg_pool2d", "aten.avg_pool3d")
def avg_pool(
    x: Value,
    kernel_size: Ints,
    node: SourceNode,
    stride: Ints = (),
    padding: Ints = (0,),
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Value:
    if not x.type.is_float:
        raise ConversionError(
            "an average of integers is not supported", advice="Cast them to float first."
        )
    window = _window(kernel_size, stride, padding, (1,), rank := _rank_of(node))
    return _batched(
        x, rank, lambda x: pooling.average_pool(x, window, count_include_pad, ceil_mode)
    )


@extractor(*(f"aten.{start}adaptive_avg_pool{rank}d" for rank in (1, 2, 3) for start in ("", "_")))
def adaptive_avg_pool(x: Value, output_size: Sizes) -> Value:
    return pooling.adaptive_average_pool(x, output_size)


@extractor("aten.adaptive_max_pool1d", "aten.adaptive_max_pool2d", "aten.adaptive_max_pool3d")
def adaptive_max_pool(x: Value, output_size: Sizes) -> Value:
    """A window that is shorter than the longest repeats its last cell."""
    for axis, count in enumerate(output_size, x.rank - len(output_size)):
        length, cells = size(x, axis), ops.Unsqueeze(arange(count), [1])
        starts, lasts = cells * length / count, ((cells + 1) * length - 1) / count
        windows = ops.Minimum(starts + arange((length - 1) / count + 2), lasts)
        x = ops.ReduceMax(ops.Gather(x, windows, axis), [axis + 1])
    return x


@extractor("aten.im2col")
def im2col(x: Value, kernel_size: Ints, dilation: Ints, padding: Ints, stride: Ints) -> Value:
    window = _window(kernel_size, stride, padding, dilation, 2)

    def apply(x: Value) -> Value:
        y = x
        for at in (1, 0):
            y = ops.Gather(pad_axis(y, 2 + at, *window.pads(x, at)), window.cells(x, at), 2 + at)
        shape = vector(size(x, 0), size(x, 1) * prod(window.kernel), size(y, 2) * size(y, 4))
        return ops.Reshape(transpose(y, [0, 1, 3, 5, 2, 4]), shape)

    return _batched(x, 2, apply)


@extractor("aten.col2im")
def col2im(
    x: Value, output_size: Sizes, kernel_size: Ints, dilation: Ints, padding: Ints, stride: Ints
) -> Value:
    window = _window(kernel_size, stride, padding, dilation, 2)
    return _batched(x, 1, lambda x: fold(x, vector(*output_size), vector(*window.kernel), window))


@extractor("aten.max_unpool2d", "aten.max_unpool3d")
def max_unpool(
    x: Value, indices: Value, output_size: Sizes, stride: Ints = (), padding: Ints = ()
) -> Value:
    return unpool_planes(x, indices, vector(*output_size))
