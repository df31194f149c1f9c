"""Activation functions."""

from moconv import ops
from moconv.graph import Value
from moconv.lowerings import activations
from moconv.plugin import Extractors

extractor = Extractors()


@extractor("Relu")
def relu(x: Value) -> Value:
    return ops.ReLU(x)


@extractor("Relu6")
def relu6(x: Value) -> Value:
    return activations.relu6(x)


@extractor("LeakyRelu")
def leaky_relu(x: Value, *, alpha: float = 0.2) -> Value:
    return activations.leaky_relu(x, alpha)


@extractor("Elu")
def elu(x: Value) -> Value:
    return activations.elu(x)


@extractor("Selu")
def selu(x: Value) -> Value:
    return activations.selu(x)


@extractor("Softmax")
def softmax(x: Value) -> Value:
    return ops.Softmax(x, axis=-1)


@extractor("LogSoftmax")
def log_softmax(x: Value) -> Value:
    return ops.LogSoftmax(x, axis=-1)
