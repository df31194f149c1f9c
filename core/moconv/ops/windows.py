"""Ops that slide a window over the spatial axes: convolutions and pooling."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict, Unpack

from moconv.errors import ConversionError
from moconv.graph import Dim, Dims, Ints, Outputs, Shape, Value, multi_op, op
from moconv.graph.dims import as_size, bounds, product, same
from moconv.graph.types import i64
from moconv.ops.checks import batch_channels_spatial, check_dims, of_rank


class Window(TypedDict):
    """The attributes that these ops share. Each tuple has a number for each spatial axis.

    By default strides and dilations are 1, and pads 0. `auto_pad` is `explicit`, `same_upper` or
    `same_lower`.
    """

    strides: Ints
    pads_begin: Ints
    pads_end: Ints
    auto_pad: str
    dilations: NotRequired[Ints]


def _complete(inputs: Sequence[Value], attributes: dict[str, Any], **defaults: int) -> None:
    rank = 0 if inputs[0].shape is None else max(inputs[0].rank - 2, 0)
    attributes.setdefault("auto_pad", "explicit")
    for name, default in {"strides": 1, "pads_begin": 0, "pads_end": 0, **defaults}.items():
        given = attributes.setdefault(name, (default,) * rank)
        if rank and (len(given) != rank or min(given) < default):
            raise ConversionError(
                f"{name} must be {rank} numbers of at least {default}, not {list(given)}"
            )


def _complete_dilated(inputs: Sequence[Value], attributes: dict[str, Any]) -> None:
    _complete(inputs, attributes, dilations=1)


def _complete_transposed(inputs: Sequence[Value], attributes: dict[str, Any]) -> None:
    _complete(inputs, attributes, dilations=1, output_padding=0)


def _extents(kernel: Dims, window: Window) -> list[Dim]:
    dilations = window.get("dilations", (1,) * len(kernel))
    return [(size - 1) * dilation + 1 for size, dilation in zip(kernel, dilations, strict=True)]


def _positions(sizes: Dims, kernel: Dims, window: Window) -> Dims:
    """How many places the window takes along each axis."""
    result = []
    for axis, (size, extent) in enumerate(zip(sizes, _extents(kernel, window), strict=True)):
        stride = window["strides"][axis]
        if window["auto_pad"].startswith("same"):
            result.append(as_size((size + (stride - 1)) // stride))
            continue
        padding = window["pads_begin"][axis] + window["pads_end"][axis]
        if bounds(size + padding - extent)[1] < 0:
            raise ConversionError(
                f"a window of {extent} does not fit in axis {axis + 2}, "
                f"whose size with padding is {size + padding}"
            )
        result.append(as_size((size + (padding - extent + stride)) // stride))
    return tuple(result)


def _spread(sizes: Dims, kernel: Dims, output_padding: Ints, window: Window) -> Dims:
    """The sizes that a transposed convolution gives."""
    result = []
    for axis, (size, extent) in enumerate(zip(sizes, _extents(kernel, window), strict=True)):
        stride = window["strides"][axis]
        padding = window["pads_begin"][axis] + window["pads_end"][axis] - output_padding[axis]
        spread = size * stride + (extent - stride - padding)
        if bounds(spread)[1] < 1:
            raise ConversionError(f"the padding leaves nothing of axis {axis + 2}")
        result.append(as_size(spread))
    return tuple(result)


def _check_channels(channels: Dim, expected: Dim) -> None:
    same(channels, expected, "the input's channels and those that the weights expect")


@op(opset="opset1", alike=slice(2), complete=_complete_dilated)
def Convolution(x: Value, weights: Value, **window: Unpack[Window]) -> Shape:
    """A convolution without a bias. The weights are [out, in, *kernel]."""
    batch, channels, sizes = batch_channels_spatial(x)
    filters, depth, *kernel = of_rank(weights, x.rank, "the weights")
    _check_channels(channels, depth)
    return (batch, filters, *_positions(sizes, tuple(kernel), window))


@op(opset="opset1", alike=slice(2), complete=_complete_dilated)
def GroupConvolution(x: Value, weights: Value, **window: Unpack[Window]) -> Shape:
    """A convolution of each group of channels. The weights are [groups, out, in, *kernel].

    `out` and `in` count the channels of one group.
    """
    batch, channels, sizes = batch_channels_spatial(x)
    groups, filters, depth, *kernel = of_rank(weights, x.rank + 1, "the weights")
    _check_channels(channels, groups * depth)
    return (batch, groups * filters, *_positions(sizes, tuple(kernel), window))


@op(opset="opset1", alike=slice(2), complete=_complete_transposed)
def ConvolutionBackpropData(
    x: Value, weights: Value, *, output_padding: Ints, **window: Unpack[Window]
) -> Shape:
    """A transposed convolution. The weights are [in, out, *kernel], and the pads are cut off."""
    batch, channels, sizes = batch_channels_spatial(x)
    depth, filters, *kernel = of_rank(weights, x.rank, "the weights")
    _check_channels(channels, depth)
    return (batch, filters, *_spread(sizes, tuple(kernel), output_padding, window))


@op(opset="opset1", alike=slice(2), complete=_complete_transposed)
def GroupConvolutionBackpropData(
    x: Value, weights: Value, *, output_padding: Ints, **window: Unpack[Window]
) -> Shape:
    """A transposed convolution of each group. The weights are [groups, in, out, *kernel].

    `in` and `out` count the channels of one group.
    """
    batch, channels, sizes = batch_channels_spatial(x)
    groups, depth, filters, *kernel = of_rank(weights, x.rank + 1, "the weights")
    _check_channels(channels, groups * depth)
    return (batch, groups * filters, *_spread(sizes, tuple(kernel), output_padding, window))


@op(opset="opset8", alike=slice(None), complete=_complete_dilated)
def DeformableConvolution(
    x: Value,
    offsets: Value,
    weights: Value,
    mask: Value | None = None,
    *,
    group: int = 1,
    deformable_group: int = 1,
    bilinear_interpolation_pad: bool = True,
    **window: Unpack[Window],
) -> Shape:
    """A convolution of images whose taps are moved by the offsets, and weighted by the mask.

    The offsets' channels are [deformable group, tap, axis].
    """
    batch, channels, *sizes = of_rank(x, 4, "the input")
    filters, depth, *kernel = of_rank(weights, 4, "the weights")
    _check_channels(channels, depth * group)
    result = _positions(tuple(sizes), tuple(kernel), window)
    taps = product(kernel) * deformable_group
    for what, value, count in (("offsets", offsets, taps * 2), ("mask", mask, taps)):
        if value is not None:
            check_dims(value, (batch, count, *result), what)
    return (same(batch, offsets.dims[0], "the batch sizes"), filters, *result)


def _pooled(x: Value, kernel: Ints, window: Window) -> Dims:
    batch, channels, sizes = batch_channels_spatial(x)
    return (batch, channels, *_positions(sizes, kernel, window))


@multi_op(
    opset="opset8", complete=_complete_dilated,
    fixed={"rounding_type": "floor", "index_element_type": i64, "axis": 0},
)  # fmt: skip
def MaxPool(x: Value, *, kernel: Ints, **window: Unpack[Window]) -> Outputs:
    """The maximum of each window, and its index in the flattened input."""
    shape = None if x.shape is None else _pooled(x, kernel, window)
    return [(x.type, shape), (i64, shape)]


@op(
    opset="opset1", complete=_complete, fixed={"rounding_type": "floor"},
    spelling={"exclude_pad": "exclude-pad"},
)  # fmt: skip
def AvgPool(x: Value, *, kernel: Ints, exclude_pad: bool, **window: Unpack[Window]) -> Shape:
    """The mean of each window. With `exclude_pad`, the padding does not count."""
    return _pooled(x, kernel, window)
