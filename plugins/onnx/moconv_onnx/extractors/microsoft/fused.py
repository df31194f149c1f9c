"""Operators that onnxruntime's optimizer makes of several others."""

from typing import Any

from moconv import ops
from moconv.graph import Floats, Value
from moconv.lowerings.basics import move_axis
from moconv.lowerings.layouts import channels_first, in_layout
from moconv.plugin import Extractors
from moconv_onnx.extractors.activations import named_activation, swish
from moconv_onnx.extractors.convolution import conv
from moconv_onnx.extractors.linear import gemm
from moconv_onnx.extractors.pooling import max_pool

extractor = Extractors()


def biased(x: Value, bias: Value | None) -> Value:
    return x if bias is None else x + bias


@extractor("com.microsoft.Gelu", "com.microsoft.BiasGelu")
def bias_gelu(x: Value, bias: Value | None = None) -> Value:
    return ops.Gelu(biased(x, bias))


@extractor("com.microsoft.FastGelu")
def fast_gelu(x: Value, bias: Value | None = None) -> Value:
    return ops.Gelu(biased(x, bias), approximation_mode="TANH")


@extractor("com.microsoft.QuickGelu")
def quick_gelu(x: Value, *, alpha: float = 1.702) -> Value:
    return swish(x, alpha=alpha)


@extractor("com.microsoft.FusedConv", passes_on=conv)
def fused_conv(
    x: Value,
    weights: Value,
    bias: Value | None = None,
    residual: Value | None = None,
    *,
    activation: str = "",
    activation_params: Floats = (),
    **sliding: Any,
) -> Value:
    y = biased(conv(x, weights, bias, **sliding), residual)
    return named_activation(activation, activation_params)(y) if activation else y


@extractor("com.microsoft.FusedGemm", passes_on=gemm)
def fused_gemm(
    a: Value,
    b: Value,
    c: Value | None = None,
    *,
    activation: str,
    activation_alpha: float | None = None,
    activation_beta: float | None = None,
    activation_gamma: float | None = None,
    **factors: Any,
) -> Value:
    second = activation_gamma if activation == "Selu" else activation_beta
    return named_activation(activation, [activation_alpha, second])(gemm(a, b, c, **factors))


@extractor("com.microsoft.FusedMatMul", "com.microsoft.TransposeMatMul")
def fused_matmul(
    a: Value,
    b: Value,
    *,
    alpha: float = 1.0,
    transA: bool = False,
    transB: bool = False,
    transBatchA: bool = False,
    transBatchB: bool = False,
) -> Value:
    a, b = move_axis(a, 0, -2) if transBatchA else a, move_axis(b, 0, -2) if transBatchB else b
    return gemm(a, b, alpha=alpha, transA=transA, transB=transB)


@extractor("com.microsoft.NhwcMaxPool", passes_on=max_pool)
def nhwc_max_pool(x: Value, **sliding: Any) -> Value:
    return in_layout(max_pool(channels_first(x, "NHWC"), **sliding)[0], "NHWC")
