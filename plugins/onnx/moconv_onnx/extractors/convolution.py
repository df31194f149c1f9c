"""Convolutions: plain, transposed and deformable."""

from typing import Literal

from moconv import ConversionError, ops
from moconv.graph import Ints, Value
from moconv.lowerings.basics import (
    concat,
    pad_axis,
    require,
    size,
    slice_axis,
)
from moconv.lowerings.convolution import add_bias, convolution, transposed_convolution
from moconv.lowerings.deformable import deformable_convolution
from moconv.lowerings.unpooling import fold
from moconv.ops.checks import of_rank
from moconv.plugin import Extractors
from moconv_onnx.extractors.conventions import AutoPad, kernel_of, window

extractor = Extractors()


@extractor("Conv")
def conv(
    x: Value,
    weights: Value,
    bias: Value | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    sliding = window(x, kernel_of(weights, kernel_shape), strides, dilations, pads, auto_pad)
    return add_bias(convolution(x, weights, sliding, group), bias)


@extractor("ConvTranspose")
def conv_transpose(
    x: Value,
    weights: Value,
    bias: Value | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    output_padding: Ints = (),
    output_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    sliding = window(x, kernel_of(weights, kernel_shape), strides, dilations, pads, auto_pad)
    rank = len(sliding.kernel)
    sizes = output_shape[-rank:]  # some exporters put the batch and the channels first
    if output_shape and (len(output_shape) not in (rank, rank + 2) or min(sizes) < 1):
        raise ConversionError(f"output_shape must be {rank} sizes, not {list(output_shape)}")
    y = transposed_convolution(
        x, weights, sliding, output_padding or (0,) * rank, group, sizes or None
    )
    return add_bias(y, bias)


@extractor("DeformConv", since=19)
def deform_conv(
    x: Value,
    weights: Value,
    offsets: Value,
    bias: Value | None = None,
    mask: Value | None = None,
    *,
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    offset_group: int = 1,
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    sliding = window(x, kernel_of(weights, kernel_shape), strides, dilations, pads)
    y = deformable_convolution(x, weights, offsets, mask, sliding, group, offset_group)
    return add_bias(y, bias)


@extractor("CausalConvWithState", since=27)
def causal_conv(
    x: Value,
    weights: Value,
    bias: Value | None = None,
    past: Value | None = None,
    *,
    activation: Literal["none", "silu", "swish"] = "none",
    dilation: int = 1,
) -> tuple[Value, Value]:
    """Depthwise, over the past and the input. The second output is the next past."""
    channels, kernel = of_rank(weights, 3, "the weights")[0], kernel_of(weights, ())[0]
    if not isinstance(channels, int):
        raise ConversionError("the weights need a fixed shape", advice="Give it with --input.")
    whole = pad_axis(x, 2, (kernel - 1) * dilation, 0) if past is None else concat([past, x], 2)
    if x.dims[2] == 0:
        y = require(x, ops.Equal(size(x, 2), 0))
    else:
        y = conv(whole, weights, bias, dilations=(dilation,), group=channels)
    return y if activation == "none" else y * ops.Sigmoid(y), slice_axis(whole, 2, size(x, 2))


@extractor("Col2Im", since=18)
def col2im(
    x: Value,
    image_shape: Value,
    block_shape: Value,
    *,
    dilations: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    ones = (1,) * len(image_shape.elements())
    spacing = window(Value(x.type, None), ones, strides, dilations, pads)
    return fold(x, image_shape, block_shape, spacing)
