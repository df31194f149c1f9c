"""Activation functions."""

from moconv import ops
from moconv.graph import Value
from moconv.lowerings.arithmetic import SELU_ALPHA, SELU_SCALE
from moconv.plugin import Extractors

extractor = Extractors()


@extractor("Relu")
def relu(x: Value) -> Value:
    return ops.ReLU(x)


@extractor("Relu6")
def relu6(x: Value) -> Value:
    return ops.Clamp(x, min=0.0, max=6.0)


@extractor("LeakyRelu")
def leaky_relu(x: Value, *, alpha: float = 0.2) -> Value:
    return ops.PReLU(x, [alpha])


@extractor("Elu")
def elu(x: Value) -> Value:
    return ops.Elu(x, alpha=1.0)


@extractor("Selu")
def selu(x: Value) -> Value:
    return SELU_SCALE * ops.Elu(x, alpha=SELU_ALPHA)


@extractor("Softmax")
def softmax(x: Value) -> Value:
    return ops.Softmax(x, axis=-1)


@extractor("LogSoftmax")
def log_softmax(x: Value) -> Value:
    return ops.LogSoftmax(x, axis=-1)
