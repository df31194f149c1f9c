"""Convolutions: plain, transposed and deformable."""

from moconv import ConversionError
from moconv.graph import Ints, Value
from moconv.lowerings.convolution import add_bias, convolution, transposed_convolution
from moconv.lowerings.deformable import deformable_convolution
from moconv.plugin import Extractors
from moconv_onnx.extractors.windows import AutoPad, kernel_of, window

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
