"""Layers that work on each element alone."""

from math import log

from moconv import ConversionError, ops
from moconv.graph import Value
from moconv.lowerings import activations
from moconv.lowerings.basics import cast, per_channel
from moconv.plugin import Extractors
from moconv_caffe.extractors.conventions import Blobs, weights

extractor = Extractors()

extractor("AbsVal")(lambda x: ops.Abs(x))
extractor("BNLL")(lambda x: ops.SoftPlus(x))
extractor("Sigmoid")(lambda x: ops.Sigmoid(x))
extractor("TanH")(lambda x: ops.Tanh(x))


@extractor("ReLU")
def relu(x: Value, *, negative_slope: float = 0) -> Value:
    return activations.leaky_relu(x, negative_slope) if negative_slope else ops.ReLU(x)


@extractor("ReLU6")
def relu6(x: Value) -> Value:
    return activations.relu6(x)


@extractor("Clip")
def clip(x: Value, *, min: float, max: float) -> Value:
    return ops.Clamp(x, min=float(min), max=float(max))


@extractor("PReLU")
def prelu(x: Value, *, blobs: Blobs = (), channel_shared: bool = False) -> Value:
    (slope,) = weights(blobs, [1 if channel_shared else -1])
    return ops.PReLU(x, per_channel(slope, x.rank))


@extractor("ELU")
def elu(x: Value, *, alpha: float = 1) -> Value:
    return activations.elu(x, alpha)


@extractor("Swish")
def swish(x: Value, *, beta: float = 1) -> Value:
    return activations.swish(x, beta)


@extractor("Threshold")
def threshold_(x: Value, *, threshold: float = 0) -> Value:
    return cast(x > threshold, x.type)


@extractor("Dropout")
def dropout(x: Value, *, dropout_ratio: float = 0.5, scale_train: bool = True) -> Value:
    return x if scale_train else x * (1 - dropout_ratio)


def _affine(x: Value, scale: float, shift: float) -> Value:
    x = x if scale == 1 else x * scale
    return x + shift if shift else x


def _log_of(base: float) -> float:
    if base != -1 and (base <= 0 or base == 1):
        raise ConversionError(f"the base must be -1 for e, or positive and not 1, but is {base}")
    return 1 if base == -1 else log(base)


@extractor("Power")
def power_(x: Value, *, power: float = 1, scale: float = 1, shift: float = 0) -> Value:
    x = _affine(x, scale, shift)
    return x if power == 1 else x**power


@extractor("Exp")
def exp(x: Value, *, base: float = -1, scale: float = 1, shift: float = 0) -> Value:
    return ops.Exp(_affine(x, scale * _log_of(base), shift * _log_of(base)))


@extractor("Log")
def log_(x: Value, *, base: float = -1, scale: float = 1, shift: float = 0) -> Value:
    return _affine(ops.Log(_affine(x, scale, shift)), 1 / _log_of(base), 0)
