"""Activation functions that have attributes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from moconv import ConversionError, ops
from moconv.graph import Value, types
from moconv.graph.dims import enlarges, normal_axis
from moconv.graph.types import LARGEST_F32
from moconv.lowerings import activations
from moconv.lowerings.activations import SELU_ALPHA, SELU_SCALE
from moconv.lowerings.basics import along, arange, cast, scalar, shape_of, size, unsqueeze
from moconv.lowerings.ranking import argmax_or_argmin
from moconv.plugin import Extractors
from moconv_onnx.extractors.shaping import flatten

extractor = Extractors()


@extractor("Clip")
def clip_by_attributes(x: Value, *, min: float = -LARGEST_F32, max: float = LARGEST_F32) -> Value:
    return ops.Clamp(x, min=min, max=max) if min <= max else ops.Minimum(ops.Maximum(x, min), max)


@extractor("Clip", since=11)
def clip(x: Value, low: Value | None = None, high: Value | None = None) -> Value:
    low, high = (None if limit is None else scalar(limit) for limit in (low, high))
    if x.type.is_float and low is not None and high is not None and low.tensor and high.tensor:
        return clip_by_attributes(x, min=low.array("min").item(), max=high.array("max").item())
    x = x if low is None else ops.Maximum(x, low)
    return x if high is None else ops.Minimum(x, high)


@extractor("LeakyRelu")
def leaky_relu(x: Value, *, alpha: float = 0.01) -> Value:
    return activations.leaky_relu(x, alpha)


@extractor("PRelu")
def prelu_by_channel(x: Value, slope: Value) -> Value:
    return ops.PReLU(x, slope)


@extractor("PRelu", since=7)
def prelu(x: Value, slope: Value) -> Value:
    if not x.type.is_float or enlarges(slope.dims, x.dims):  # onnxruntime broadcasts both ways
        return ops.Select(x < 0, x * slope, x)
    return ops.PReLU(x, unsqueeze(slope, range(x.rank - slope.rank)))


@extractor("Elu")
def elu(x: Value, *, alpha: float = 1.0) -> Value:
    return ops.Elu(x, alpha=alpha)


@extractor("Celu", since=12)
def celu(x: Value, *, alpha: float = 1.0) -> Value:
    return activations.celu(x, alpha)


@extractor("Selu", since=6)
def selu(x: Value, *, alpha: float = SELU_ALPHA, gamma: float = SELU_SCALE) -> Value:
    return activations.selu(x, alpha, gamma)


@extractor("Gelu", since=20)
def gelu(x: Value, *, approximate: Literal["none", "tanh"] = "none") -> Value:
    return ops.Gelu(x, approximation_mode="TANH" if approximate == "tanh" else "ERF")


@extractor("HardSigmoid")
def hard_sigmoid(x: Value, *, alpha: float = 0.2, beta: float = 0.5) -> Value:
    return activations.hard_sigmoid(x, alpha, beta)


@extractor("Swish", since=24)
def swish(x: Value, *, alpha: float = 1.0) -> Value:
    return activations.swish(x, alpha)


@extractor("ThresholdedRelu", since=10)
def thresholded_relu(x: Value, *, alpha: float = 1.0) -> Value:
    return ops.Select(x > alpha, x, 0)


@extractor("Shrink", since=9)
def shrink(x: Value, *, bias: float = 0.0, lambd: float = 0.5) -> Value:
    real = x if x.type.is_float else cast(x, types.f32)
    y = ops.Select(real < -lambd, real + bias, ops.Select(real > lambd, real - bias, 0))
    return cast(y, x.type)


def _hardmax(x: Value, *, axis: int) -> Value:
    places = along(arange(size(x, axis)), axis, x.rank)
    return cast(ops.Equal(places, argmax_or_argmin(x, axis, "max")), x.type)


_SOFTMAXES: dict[str, Callable[..., Value]] = {
    "Softmax": ops.Softmax,
    "LogSoftmax": ops.LogSoftmax,
    "Hardmax": _hardmax,
}


@extractor.each(_SOFTMAXES)
def over_trailing_axes(formula: Callable[..., Value], x: Value, *, axis: int = 1) -> Value:
    axis = normal_axis(axis, x.rank)
    if axis == x.rank - 1:
        return formula(x, axis=axis)
    return ops.Reshape(formula(flatten(x, axis=axis), axis=1), shape_of(x))


@extractor.each(_SOFTMAXES, since=13)
def over_one_axis(formula: Callable[..., Value], x: Value, *, axis: int = -1) -> Value:
    return formula(x, axis=axis)


_NAMED: dict[str, tuple[Callable[..., Value], tuple[str, ...]]] = {
    "relu": (ops.ReLU, ()),
    "sigmoid": (ops.Sigmoid, ()),
    "softplus": (ops.SoftPlus, ()),
    "softsign": (ops.SoftSign, ()),
    "tanh": (ops.Tanh, ()),
    "elu": (elu, ("alpha",)),
    "leakyrelu": (leaky_relu, ("alpha",)),
    "thresholdedrelu": (thresholded_relu, ("alpha",)),
    "affine": (lambda x, alpha=1, beta=0: alpha * x + beta, ("alpha", "beta")),
    "hardsigmoid": (hard_sigmoid, ("alpha", "beta")),
    "scaledtanh": (lambda x, alpha=1, beta=1: alpha * ops.Tanh(beta * x), ("alpha", "beta")),
    "clip": (clip_by_attributes, ("min", "max")),
    "selu": (selu, ("alpha", "gamma")),
}


def parameters_of(name: str) -> tuple[str, ...]:
    if name.lower() not in _NAMED:
        raise ConversionError(f"the activation {name!r} is not supported")
    return _NAMED[name.lower()][1]


def named_activation(name: str, parameters: Sequence[float | None]) -> Callable[[Value], Value]:
    """An activation as recurrent and fused operators give it. None leaves a parameter's default."""
    given = {k: x for k, x in zip(parameters_of(name), parameters, strict=False) if x is not None}
    function = _NAMED[name.lower()][0]
    return partial(function, **given) if given else function
