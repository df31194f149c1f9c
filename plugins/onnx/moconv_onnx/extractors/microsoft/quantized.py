"""Operators on quantized tensors: each is its float namesake between two grids."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from moconv import ConversionError, ops
from moconv.graph import Value
from moconv.lowerings.basics import concat, shape_of, transpose
from moconv.lowerings.layouts import channels_first, in_layout
from moconv.lowerings.quantization import Grid
from moconv.plugin import Extractors
from moconv_onnx.extractors import activations, pooling, quantization
from moconv_onnx.extractors.convolution import conv
from moconv_onnx.extractors.linear import gemm
from moconv_onnx.extractors.microsoft.fused import biased
from moconv_onnx.extractors.recurrent import lstm, run_layer
from moconv_onnx.extractors.shaping import flatten

extractor = Extractors()

extractor("com.microsoft.QuantizeLinear")(quantization.quantize_linear)
extractor("com.microsoft.DequantizeLinear")(quantization.dequantize_linear)


def _between(function: Callable[..., Value], *inputs: Value | None) -> Value:
    """The inputs are each operand with its scale and zero point, and then those of the result."""
    inputs = (*inputs, None) if len(inputs) % 3 == 1 else inputs
    operands = [_real(*inputs[at : at + 3]) for at in range(0, len(inputs) - 2, 3)]
    if not operands or len(inputs) % 3 != 2 or inputs[0] is None or inputs[-2] is None:
        raise ConversionError("it lacks an operand, or the scale of its result")
    return Grid(inputs[-2], inputs[-1]).quantize(function(*operands), type=inputs[0].type)


def _real(x: Value | None, scale: Value | None, zero: Value | None) -> Value:
    if x is None or scale is None:
        raise ConversionError("it lacks an operand or its scale")
    return Grid(scale, zero).dequantize(x)


def _add(operator: str, function: Callable[..., Value], operands: int = 1) -> None:
    @extractor(f"com.microsoft.{operator}", passes_on=function)
    def quantized(*inputs: Value | None, **attributes: Any) -> Value:
        if len(inputs) not in (3 * operands + 1, 3 * operands + 2):
            raise ConversionError(f"it needs {3 * operands + 2} inputs, not {len(inputs)}")
        return _between(partial(function, **attributes), *inputs)


def _in_either_layout(operator: str, pool: Callable[..., Value]) -> None:
    @extractor(f"com.microsoft.{operator}", passes_on=pool)
    def quantized(
        x: Value, x_scale: Value, x_zero: Value | None = None, y_scale: Value | None = None,
        y_zero: Value | None = None, *, channels_last: bool = False, **sliding: Any,
    ) -> Value:  # fmt: skip
        layout = "NHWC" if channels_last else None
        grids = x_scale, x_zero, y_scale, y_zero
        return in_layout(
            _between(partial(pool, **sliding), channels_first(x, layout), *grids), layout
        )


def _softmax(x: Value, *, opset: int, axis: int = -1) -> Value:
    if opset >= 13:
        return ops.Softmax(x, axis=axis)
    return ops.Reshape(ops.Softmax(flatten(x, axis=axis), axis=1), shape_of(x))


_add("QLinearAdd", lambda a, b: a + b, operands=2)
_add("QLinearMul", lambda a, b: a * b, operands=2)
_add("QLinearLeakyRelu", activations.leaky_relu)
_add("QLinearSigmoid", lambda x: ops.Sigmoid(x))
_add("QLinearSoftmax", _softmax)
_in_either_layout("QLinearAveragePool", pooling.average_pool)
_in_either_layout("QLinearGlobalAveragePool", pooling.global_average_pool)


@extractor("com.microsoft.QLinearConcat")
def qlinear_concat(y_scale: Value, y_zero: Value, *inputs: Value, axis: int) -> Value:
    return _between(lambda *parts: concat(parts, axis), *inputs, y_scale, y_zero)


@extractor("com.microsoft.QLinearWhere")
def qlinear_where(condition: Value, *inputs: Value) -> Value:
    if len(inputs) != 8:
        raise ConversionError(f"it needs 9 inputs, not {1 + len(inputs)}")
    return _between(partial(ops.Select, condition), *inputs)


@extractor("com.microsoft.QLinearConv", passes_on=conv)
def qlinear_conv(x: Value, *others: Value, channels_last: bool = False, **sliding: Any) -> Value:
    if len(others) not in (7, 8):
        raise ConversionError(f"it needs 8 or 9 inputs, not {1 + len(others)}")
    layout = "NHWC" if channels_last else None
    return in_layout(
        quantization.qlinear_conv(channels_first(x, layout), *others, **sliding), layout
    )


@extractor("com.microsoft.QGemm")
def qgemm(
    a: Value, a_scale: Value, a_zero: Value,
    b: Value, b_scale: Value, b_zero: Value,
    c: Value | None = None, y_scale: Value | None = None, y_zero: Value | None = None,
    *, alpha: float = 1.0, transA: bool = False, transB: bool = False,
) -> Value:  # fmt: skip
    a, b = (
        Grid(a_scale, a_zero).dequantize(a),
        Grid(b_scale, b_zero).dequantize(b, 0 if transB else 1),
    )
    c = None if c is None else Grid(a_scale * b_scale * alpha).dequantize(c)
    y = gemm(a, b, c, alpha=alpha, transA=transA, transB=transB)
    return y if y_scale is None else Grid(y_scale, y_zero).quantize(y)


@extractor("com.microsoft.MatMulIntegerToFloat")
def matmul_integer_to_float(
    a: Value, b: Value, a_scale: Value, b_scale: Value,
    a_zero: Value | None = None, b_zero: Value | None = None, bias: Value | None = None,
) -> Value:  # fmt: skip
    return biased(Grid(a_scale, a_zero).dequantize(a) @ Grid(b_scale, b_zero).dequantize(b), bias)


@extractor("com.microsoft.DynamicQuantizeMatMul")
def dynamic_quantize_matmul(
    a: Value, b: Value, b_scale: Value, b_zero: Value | None = None, bias: Value | None = None
) -> Value:
    a, a_scale, a_zero = quantization.dynamic_quantize_linear(a)
    return matmul_integer_to_float(a, b, a_scale, b_scale, a_zero, b_zero, bias)


@extractor("com.microsoft.DynamicQuantizeLSTM", passes_on=run_layer)
def dynamic_quantize_lstm(
    x: Value, *inputs: Value | None, input_forget: bool = False, **attributes: Any
) -> Sequence[Value]:
    """Only the weights are quantized here. onnxruntime rounds the input and each state too."""
    if len(inputs) != 11:
        raise ConversionError(f"it needs 12 inputs, not {1 + len(inputs)}")
    matrices = []
    for weights, *grid in ((inputs[0], *inputs[7:9]), (inputs[1], *inputs[9:])):
        scale, zero = (
            None if y is None else ops.Reshape(y, [0, 1, -1], special_zero=True) for y in grid
        )
        matrices.append(transpose(_real(weights, scale, zero), [0, 2, 1]))
    return lstm(x, matrices[0], matrices[1], *inputs[2:7], input_forget=input_forget, **attributes)
