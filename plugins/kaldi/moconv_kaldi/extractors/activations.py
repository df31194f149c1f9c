"""Nonlinearities, and the components that only training uses."""

from math import log

from moconv import ConversionError, ops
from moconv.graph import Ints, Tensor, Value, types
from moconv.lowerings.basics import concat, full
from moconv.plugin import Extractors
from moconv_kaldi.extractors.conventions import row, split

extractor = Extractors()

_LEAST_PROBABILITY = 1e-20


@extractor("Sigmoid", "SigmoidComponent")
def sigmoid(x: Value) -> Value:
    return ops.Sigmoid(x)


@extractor("Tanh", "TanhComponent")
def tanh(x: Value) -> Value:
    return ops.Tanh(x)


@extractor("RectifiedLinearComponent")
def relu(x: Value) -> Value:
    return ops.ReLU(x)


@extractor("ParametricRelu")
def parametric_relu(x: Value, *, alpha: Tensor, beta: Tensor) -> Value:
    return x * ops.Select(x >= 0, row(alpha, x), row(beta, x))


@extractor("SoftHingeComponent")
def soft_hinge(x: Value) -> Value:
    return ops.SoftPlus(x)


@extractor("PowerComponent")
def power(x: Value, *, output_dim: int, power: float) -> Value:
    return ops.Abs(x) ** power


@extractor("Softmax", "HiddenSoftmax")
def softmax(x: Value) -> Value:
    return ops.Softmax(x, axis=1)


@extractor("BlockSoftmax")
def block_softmax(x: Value, *, sizes: Ints) -> Value:
    if not sizes or min(sizes) < 1:
        raise ConversionError(f"its blocks have the sizes {list(sizes)}")
    return concat([softmax(block) for block in split(x, *sizes)], 1)


@extractor("SoftmaxComponent")
def floored_softmax(x: Value) -> Value:
    return ops.Maximum(softmax(x), _LEAST_PROBABILITY)


@extractor("LogSoftmaxComponent", since=2)
def floored_log_softmax(x: Value) -> Value:
    return ops.Maximum(log_softmax(x), log(_LEAST_PROBABILITY))


@extractor("LogSoftmaxComponent", since=3)
def log_softmax(x: Value) -> Value:
    return ops.LogSoftmax(x, axis=1)


@extractor("LogProbability")
def log_probability(x: Value) -> Value:
    return ops.Log(x + _LEAST_PROBABILITY)


@extractor("LogProbability", since=2)
def log_of_floored_probability(x: Value) -> Value:
    return ops.Log(x)


@extractor(
    "ClipGradientComponent", "CompositeComponent", "Dropout", "GeneralDropoutComponent", "Identity",
    "NoOpComponent", "SpecAugmentTimeMaskComponent", "SpliceComponent",
)  # fmt: skip
def identity(x: Value) -> Value:
    return x


@extractor("DropoutComponent", since=3)
def dropout(x: Value, *, dropout_proportion: float) -> Value:
    return x * (1 - dropout_proportion) if dropout_proportion else x


@extractor("DropoutMaskComponent")
def dropout_mask(*, output_dim: int, dropout_proportion: float, continuous: bool = False) -> Value:
    return full([1, output_dim], 1 if continuous else 1 - dropout_proportion, types.f32)


@extractor("DropoutComponent", since=2)
def nnet2_dropout(x: Value, *, dropout_scale: float, dropout_proportion: float) -> Value:
    return _unless_random(x, dropout_scale != 1 and dropout_proportion != 0)


@extractor("AdditiveNoiseComponent")
def additive_noise(x: Value, *, stddev: float) -> Value:
    return _unless_random(x, stddev != 0)


def _unless_random(x: Value, is_random: bool) -> Value:
    if is_random:
        raise ConversionError(
            "nnet2 applies it at random even when decoding",
            advice="Take it out of the model; for dropout, use nnet-am-copy --remove-dropout=true.",
        )
    return x
