"""Activations, softmax, and the layers that matter only in training."""

from collections.abc import Callable
from math import inf
from typing import Literal

from moconv import ConversionError, ops
from moconv.graph import Ints, Value, types
from moconv.lowerings import activations
from moconv.lowerings.basics import along, arange, cast, flatten, per_channel, shape_of, size
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_mxnet.extractors.conventions import in_type

extractor = Extractors()


_ACTIVATIONS: dict[str, Callable[[Value], Value]] = {
    "relu": ops.ReLU,
    "sigmoid": ops.Sigmoid,
    "softrelu": ops.SoftPlus,
    "softsign": ops.SoftSign,
    "tanh": ops.Tanh,
}


@extractor("Activation")
def activation(
    x: Value, *, act_type: Literal["relu", "sigmoid", "softrelu", "softsign", "tanh"]
) -> Value:
    return _ACTIVATIONS[act_type](x)


@extractor("relu", "sigmoid", "softsign", "_npx_relu", "_npx_sigmoid")
def named_activation(x: Value, *, node: SourceNode) -> Value:
    return _ACTIVATIONS[node.operator.removeprefix("_npx_")](x)


@extractor("hard_sigmoid")
def hard_sigmoid(x: Value, *, alpha: float = 0.2, beta: float = 0.5) -> Value:
    return activations.hard_sigmoid(x, alpha, beta)


@extractor("LeakyReLU")
def leaky_relu(
    x: Value,
    gamma: Value | None = None,
    *,
    act_type: Literal["elu", "gelu", "leaky", "prelu", "rrelu", "selu"] = "leaky",
    slope: float = 0.25,
    lower_bound: float = 0.125,
    upper_bound: float = 0.334,
) -> Value:
    match act_type:
        case "elu":
            return activations.elu(x, slope)
        case "gelu":
            return ops.Gelu(x)
        case "selu":
            return activations.selu(x)
        case "leaky":
            return activations.leaky_relu(x, slope)
        case "rrelu":
            return activations.leaky_relu(x, (lower_bound + upper_bound) / 2)
    if gamma is None:
        raise ConversionError("its input 'gamma' is missing")
    gamma = cast(gamma, x.type)
    return ops.PReLU(x, per_channel(gamma, x.rank) if gamma.rank == 1 < x.rank else gamma)


@extractor("softmax", "softmin", "log_softmax")
def softmax(
    x: Value,
    length: Value | None = None,
    *,
    axis: int = -1,
    temperature: float = 1,
    dtype: str | None = None,
    use_length: bool = False,
    node: SourceNode,
) -> Value:
    x = in_type(-x if node.operator == "softmin" else x, dtype)
    x = x if temperature == 1 else x / temperature
    if length is None:
        return (ops.LogSoftmax if node.operator == "log_softmax" else ops.Softmax)(x, axis=axis)
    if node.operator != "softmax" or not use_length:
        raise ConversionError("lengths are supported only for softmax with use_length")
    places = along(arange(size(x, axis)), axis, x.rank)
    is_read = places < ops.Unsqueeze(cast(length, types.i64), [axis])
    return ops.Select(is_read, ops.Softmax(ops.Select(is_read, x, -inf), axis=axis), 0)


@extractor("SoftmaxActivation")
def softmax_activation(x: Value, *, mode: Literal["instance", "channel"] = "instance") -> Value:
    return ops.Softmax(x, axis=1 if mode == "channel" else -1)


@extractor("SoftmaxOutput", "Softmax")
def softmax_output(
    x: Value,
    *,
    multi_output: bool = False,
    preserve_shape: bool = False,
    ignore_label: float = -1,
    use_ignore: bool = False,
    normalization: str = "null",
    out_grad: bool = False,
    smooth_alpha: float = 0,
) -> Value:
    """All but the first two attributes shape the gradient."""
    if multi_output or preserve_shape or x.rank == 2:
        return ops.Softmax(x, axis=1 if multi_output else -1)
    rows = flatten(x)
    return ops.Reshape(ops.Softmax(rows, axis=1), shape_of(x))


@extractor("LogisticRegressionOutput")
def logistic_output(x: Value) -> Value:
    return ops.Sigmoid(x)


@extractor(
    "BlockGrad", "LinearRegressionOutput", "MAERegressionOutput", "_copy", "_np_copy", "identity",
    "make_loss", "stop_gradient",
)  # fmt: skip
def identity(x: Value) -> Value:
    return x


@extractor("MakeLoss")
def make_loss(x: Value, *, valid_thresh: float = 0, normalization: str = "null") -> Value:
    return x


@extractor("SVMOutput")
def svm_output(
    x: Value, *, margin: float = 1, regularization_coefficient: float = 1, use_linear: bool = False
) -> Value:
    return x


@extractor("Dropout")
def dropout(
    x: Value, *, p: float = 0.5, mode: Literal["training"] = "training", axes: Ints = ()
) -> Value:
    return x
