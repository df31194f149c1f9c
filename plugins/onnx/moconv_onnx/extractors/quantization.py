"""Quantization, and the operators that work on quantized tensors."""

from functools import partial
from typing import Any

from moconv import ConversionError, ops
from moconv.graph import Value, types
from moconv.lowerings.basics import cast
from moconv.lowerings.quantization import Grid, in_blocks
from moconv.plugin import Extractors
from moconv_onnx.extractors.convolution import conv
from moconv_onnx.files.tensors import element_type
from moconv_onnx.own_ops import Whole

extractor = Extractors()


@extractor("QuantizeLinear", since=10)
def quantize_linear(
    x: Value,
    scale: Value,
    zero: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: bool = True,  # concerns only 8-bit floats, which are refused
) -> Value:
    type = element_type(output_dtype or 2, may_be_packed=True) if zero is None else zero.type
    if not type.is_integer or (block_size and type.bits < 8):
        raise ConversionError(f"quantizing to {type} as the model runs is not supported")
    grid = Grid(cast(scale, element_type(precision)) if precision else scale, zero)
    if block_size > 0:
        return in_blocks(partial(Grid.quantize, type=type), x, grid, axis, block_size)
    return grid.quantize(x, axis, type)


@extractor("DequantizeLinear", since=10)
def dequantize_linear(
    x: Value,
    scale: Value,
    zero: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Value:
    grid = Grid(cast(scale, element_type(output_dtype)) if output_dtype else scale, zero)
    if block_size > 0:
        return in_blocks(Grid.dequantize, x, grid, axis, block_size)
    return grid.dequantize(x, axis)


@extractor("DynamicQuantizeLinear", since=11)
def dynamic_quantize_linear(x: Value) -> tuple[Value, Value, Value]:
    flat = ops.Reshape(x, [-1])
    low = ops.Minimum(ops.ReduceMin(flat, [0]), 0)
    high = ops.Maximum(ops.ReduceMax(flat, [0]), 0)
    scale = ops.Select(high > low, (high - low) / 255, 1)
    zero = Grid(scale).quantize(-low)
    return Grid(scale, zero).quantize(x), scale, zero


def centred(x: Value, zero: Value | None, axis: int) -> Value:
    """The integers without their zero point, as floats: the runtime multiplies no others."""
    x = cast(x, types.f32)
    if zero is None or (zero.tensor and not zero.array("the zero point").any()):
        return x
    return x - cast(Grid(zero).along(axis, x.rank).scale, types.f32)


@extractor("MatMulInteger", since=10)
def matmul_integer(
    a: Value, b: Value, a_zero: Value | None = None, b_zero: Value | None = None
) -> Value:
    return Whole(centred(a, a_zero, -2) @ centred(b, b_zero, -1))


@extractor("ConvInteger", since=10, passes_on=conv)
def conv_integer(
    x: Value, w: Value, x_zero: Value | None = None, w_zero: Value | None = None, **sliding: Any
) -> Value:
    return Whole(conv(centred(x, x_zero, 1), centred(w, w_zero, 0), **sliding))


@extractor("QLinearMatMul", since=10)
def qlinear_matmul(
    a: Value, a_scale: Value, a_zero: Value,
    b: Value, b_scale: Value, b_zero: Value,
    y_scale: Value, y_zero: Value,
) -> Value:  # fmt: skip
    a_scale, b_scale, y_scale = (cast(x, types.f32) for x in (a_scale, b_scale, y_scale))
    y = Grid(a_scale, a_zero).dequantize(a, -2) @ Grid(b_scale, b_zero).dequantize(b)
    return Grid(y_scale, y_zero).quantize(y, -2)


@extractor("QLinearConv", since=10, passes_on=conv)
def qlinear_conv(
    x: Value, x_scale: Value, x_zero: Value,
    w: Value, w_scale: Value, w_zero: Value,
    y_scale: Value, y_zero: Value,
    bias: Value | None = None,
    **sliding: Any,
) -> Value:  # fmt: skip
    bias = None if bias is None else Grid(x_scale * w_scale).dequantize(bias)
    y = conv(
        Grid(x_scale, x_zero).dequantize(x), Grid(w_scale, w_zero).dequantize(w, 0), bias, **sliding
    )
    return Grid(y_scale, y_zero).quantize(y)
