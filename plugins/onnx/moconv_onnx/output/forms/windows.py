"""Convolutions and pooling."""

from collections.abc import Sequence
from typing import Any

from moconv import ConversionError, ops
from moconv.graph import Ints, Value, types
from moconv.graph.dims import static, unknown_dims
from moconv.lowerings.basics import cast, full, shape_of, sizes, vector
from moconv.lowerings.padding import Window
from moconv.lowerings.pooling import pad_and_max_pool
from moconv_onnx.output.native import OMITTED, form, native, natives, real, refused, wide


def _window(kernel: Sequence[Any], attributes: dict[str, Any]) -> Window:
    if (fixed := static(tuple(kernel))) is None:
        raise ConversionError(
            "ONNX needs the size of the kernel", advice="Give the inputs fixed shapes."
        )
    attributes = {"dilations": (1,) * len(fixed), **attributes}
    return Window(fixed, **attributes)


def _fixed_pads(x: Value, window: Window) -> Ints | None:
    """All beginnings and then all ends, unless they hang on a size that is not known."""
    spatial = zip(x.dims[2:], window.strides, strict=True)
    like = Value(x.type, (1, 1, *(1 if stride == 1 else dim for dim, stride in spatial)))
    return static(tuple(vector(*_pads(like, window)).elements()))


def _pads(x: Value, window: Window) -> list[Value | int]:
    begin, end = zip(*(window.pads(x, axis) for axis in range(x.rank - 2)), strict=True)
    return [*begin, *end]


def _padding(x: Value, window: Window, is_pooling: bool) -> dict[str, Any] | None:
    """The attribute that says it, where onnxruntime would honour one."""
    if (pads := _fixed_pads(x, window)) is not None:
        fits = all(pad < size for pad, size in zip(pads, window.kernel * 2, strict=True))
        return {"pads": pads} if fits or not is_pooling else None
    has_gaps = any(k < stride for k, stride in zip(window.kernel, window.strides, strict=True))
    return None if has_gaps or max(window.dilations) > 1 else {"auto_pad": window.auto_pad.upper()}


def _padded(x: Value, window: Window, fill: float) -> Value:
    pads, count = _pads(x, window), x.rank - 2
    begin, end = vector(0, 0, *pads[:count]), vector(0, 0, *pads[count:])
    return ops.Pad(x, begin, end, fill, pad_mode="constant")


def _geometry(window: Window) -> dict[str, Any]:
    """onnxruntime's quantized pooling refuses dilations, even of 1."""
    dilations = {"dilations": window.dilations} if max(window.dilations) > 1 else {}
    return {"kernel_shape": window.kernel, "strides": window.strides, **dilations}


def _ungrouped(weights: Value) -> tuple[Value, int]:
    groups = weights.dims[0]
    if not isinstance(groups, int):
        raise ConversionError(
            "ONNX needs the number of groups", advice="Give the inputs fixed shapes."
        )
    return ops.Reshape(weights, vector(-1, sizes(weights, range(2, weights.rank)))), groups


@form(ops.Convolution)
def convolution(x: Value, weights: Value, *, group: int = 1, **attributes: Any) -> Value:
    x, window = real(x), _window(weights.dims[2:], attributes)
    if (padding := _padding(x, window, is_pooling=False)) is None:
        x, padding = _padded(x, window, 0), {}
    return native("Conv", x, real(weights), group=group, **_geometry(window), **padding)


@form(ops.GroupConvolution)
def group_convolution(x: Value, weights: Value, **attributes: Any) -> Value:
    weights, groups = _ungrouped(weights)
    return convolution(x, weights, group=groups, **attributes)


@form(ops.ConvolutionBackpropData)
def transposed_convolution(
    x: Value, weights: Value, *, output_padding: Ints, group: int = 1, **attributes: Any
) -> Value:
    """Output padding takes back from the padding at the end, and beyond that adds zeros."""
    window = _window(weights.dims[2:], attributes)
    ends = [pad - extra for pad, extra in zip(window.pads_end, output_padding, strict=True)]
    pads = (*window.pads_begin, *(max(end, 0) for end in ends))
    y = native(
        "ConvTranspose", real(x), real(weights), shape=unknown_dims(x.rank),
        group=group, pads=pads, **_geometry(window),
    )  # fmt: skip
    return ops.Pad(y, [0] * x.rank, [0, 0, *(max(-end, 0) for end in ends)], 0, pad_mode="constant")


@form(ops.GroupConvolutionBackpropData)
def transposed_group_convolution(x: Value, weights: Value, **attributes: Any) -> Value:
    weights, groups = _ungrouped(weights)
    return transposed_convolution(x, weights, group=groups, **attributes)


@form(ops.DeformableConvolution)
def deformable_convolution(
    x: Value,
    offsets: Value,
    weights: Value,
    mask: Value = OMITTED,
    *,
    group: int,
    deformable_group: int,
    bilinear_interpolation_pad: bool,
    **attributes: Any,
) -> Value:
    window = _window(weights.dims[2:], attributes)
    if not bilinear_interpolation_pad or (pads := _fixed_pads(x, window)) is None:
        return refused(x.type, "ONNX's DeformConv treats the edges of the image differently.")
    return native(
        "DeformConv", x, weights, offsets, OMITTED, mask,
        group=group, offset_group=deformable_group, pads=pads, **_geometry(window),
    )  # fmt: skip


@form(ops.MaxPool)
def max_pool(x: Value, *, kernel: Ints, **attributes: Any) -> Sequence[Value]:
    """Two nodes, of which only the slower gives the indices."""
    window = _window(kernel, attributes)
    if x.type not in (types.i8, types.u8):
        x = wide(x) if x.type.is_float else cast(x, types.f64)
    if (padding := _padding(x, window, is_pooling=True)) is None:
        return pad_and_max_pool(x, window)
    _, places = natives("MaxPool", [x.type, types.i64], x, **_geometry(window), **padding)
    return native("MaxPool", x, **_geometry(window), **padding), places


@form(ops.AvgPool)
def average_pool(x: Value, *, kernel: Ints, exclude_pad: bool, **attributes: Any) -> Value:
    x, window = real(x), _window(kernel, attributes)

    def pool(x: Value, **more: Any) -> Value:
        return native("AveragePool", x, shape=unknown_dims(x.rank), **_geometry(window), **more)

    if (padding := _padding(x, window, is_pooling=True)) is not None:
        return pool(x, count_include_pad=not exclude_pad, **padding)
    means = pool(_padded(x, window, 0))
    if not exclude_pad:
        return means
    shares = pool(_padded(full(shape_of(x), 1, x.type), window, 0))
    return ops.Select(shares > 0, means / shares, 0)
