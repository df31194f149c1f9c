"""One function for each kind of step. A signature says which attributes it accepts."""

from moconv import ops
from moconv.graph import Floats, Value
from moconv.plugin import Extractors

extractor = Extractors()


@extractor("scale")
def scale(x: Value, *, numbers: Floats) -> Value:
    return x * numbers


@extractor("shift")
def shift(x: Value, *, numbers: Floats) -> Value:
    return x + numbers


@extractor("relu")
def relu(x: Value) -> Value:
    return ops.ReLU(x)


@extractor("softmax")
def softmax(x: Value) -> Value:
    return ops.Softmax(x, axis=-1)
