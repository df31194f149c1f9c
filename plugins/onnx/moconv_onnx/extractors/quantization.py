"""Quantization, and the operators that work on quantized tensors."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from moconv import ConversionError, ops
from moconv.graph import ElementType, Value, constant, types
from moconv.graph.dims import normal_axis
from moconv.lowerings.basics import along, arange, cast, scalar, size, unsqueeze
from moconv.ops.checks import of_rank
from moconv.plugin import Extractors
from moconv_onnx.extractors.convolution import conv
from moconv_onnx.files.tensors import element_type
from moconv_onnx.own_ops import Whole

extractor = Extractors()


class Grid(NamedTuple):
    """The real numbers that a tensor's integers stand for: (integer - zero) * scale."""

    scale: Value
    zero: Value | None = None

    def map(self, function: Callable[[Value], Value]) -> "Grid":
        """A single number becomes a scalar instead."""

        def apply(x: Value) -> Value:
            return scalar(x) if all(dim == 1 for dim in x.dims) else function(x)

        return Grid(apply(self.scale), None if self.zero is None else apply(self.zero))

    def along(self, axis: int, rank: int) -> "Grid":
        """With vectors laid along an axis."""

        def laid(x: Value) -> Value:
            return unsqueeze(along(x, axis, rank), range(normal_axis(axis, rank)))

        return self.map(lambda x: x if x.rank > 1 else laid(x))

    def real(self, x: Value, axis: int = -1) -> Value:
        scale, zero = self.along(axis, x.rank)
        return ops.Dequantize(x, scale, constant(0, x.type) if zero is None else zero)

    def rounded(self, x: Value, axis: int = -1, type: ElementType = types.u8) -> Value:
        scale, zero = self.along(axis, x.rank)
        return ops.Quantize(cast(x, scale.type), scale, constant(0, type) if zero is None else zero)


def in_blocks(
    apply: Callable[[Grid, Value], Value], x: Value, grid: Grid, axis: int, block_size: int
) -> Value:
    """Whole blocks of weights get an axis, which keeps them compressed in the runtime."""
    axis = normal_axis(axis, x.rank)
    of_rank(grid.scale, x.rank, "the scale of blocks")
    if x.tensor and not (shape := x.tensor.shape)[axis] % block_size:
        blocks = ops.Reshape(x, [*shape[:axis], -1, block_size, *shape[axis + 1 :]])
        return ops.Reshape(apply(grid.map(lambda y: ops.Unsqueeze(y, [axis + 1])), blocks), shape)
    owners = arange(size(x, axis)) / block_size
    return apply(grid.map(lambda y: ops.Gather(bytewise(y), owners, axis)), x)


def bytewise(x: Value) -> Value:
    """A constant of fewer than 8 bits with a byte for each element."""
    return constant(x.array("a packed tensor")) if x.type.bits < 8 else x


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
        return in_blocks(partial(Grid.rounded, type=type), x, grid, axis, block_size)
    return grid.rounded(x, axis, type)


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
        return in_blocks(Grid.real, x, grid, axis, block_size)
    return grid.real(x, axis)


@extractor("DynamicQuantizeLinear", since=11)
def dynamic_quantize_linear(x: Value) -> tuple[Value, Value, Value]:
    flat = ops.Reshape(x, [-1])
    low = ops.Minimum(ops.ReduceMin(flat, [0]), 0)
    high = ops.Maximum(ops.ReduceMax(flat, [0]), 0)
    scale = ops.Select(high > low, (high - low) / 255, 1)
    zero = Grid(scale).rounded(-low)
    return Grid(scale, zero).rounded(x), scale, zero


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
    y = Grid(a_scale, a_zero).real(a, -2) @ Grid(b_scale, b_zero).real(b)
    return Grid(y_scale, y_zero).rounded(y, -2)


@extractor("QLinearConv", since=10, passes_on=conv)
def qlinear_conv(
    x: Value, x_scale: Value, x_zero: Value,
    w: Value, w_scale: Value, w_zero: Value,
    y_scale: Value, y_zero: Value,
    bias: Value | None = None,
    **sliding: Any,
) -> Value:  # fmt: skip
    bias = None if bias is None else Grid(x_scale * w_scale).real(bias)
    y = conv(Grid(x_scale, x_zero).real(x), Grid(w_scale, w_zero).real(w, 0), bias, **sliding)
    return Grid(y_scale, y_zero).rounded(y)
