"""Activation functions."""

from collections.abc import Callable
from typing import Literal

from moconv import ops
from moconv.graph import Value
from moconv.lowerings import accurate, activations
from moconv.lowerings.basics import cast, per_channel
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_torch.extractors.conventions import refuse_training, result_type

extractor = Extractors(by_name=True)

_PLAIN: dict[str, Callable[[Value], Value]] = {
    "relu": ops.ReLU, "sigmoid": ops.Sigmoid, "tanh": ops.Tanh, "mish": ops.Mish,
    "hardswish": ops.HSwish,
    "hardsigmoid": activations.hard_sigmoid,
    "log_sigmoid": lambda x: -accurate.softplus(-x),
    "relu6": activations.relu6,
    "selu": activations.selu,
    "silu": activations.swish,
}  # fmt: skip


@extractor.each(_PLAIN, prefix="aten.")
def plain(formula: Callable[[Value], Value], x: Value, node: SourceNode) -> Value:
    return formula(cast(x, result_type(node)))


@extractor("aten.gelu")
def gelu(x: Value, approximate: Literal["none", "tanh"] = "none") -> Value:
    return ops.Gelu(x, approximation_mode="TANH" if approximate == "tanh" else "ERF")


@extractor("aten.hardtanh")
def hardtanh(x: Value, min_val: float = -1, max_val: float = 1) -> Value:
    return ops.Clamp(x, min=float(min_val), max=float(max_val))


@extractor("aten.leaky_relu")
def leaky_relu(x: Value, negative_slope: float = 0.01) -> Value:
    return activations.leaky_relu(x, negative_slope)


@extractor("aten.prelu")
def prelu(x: Value, weight: Value) -> Value:
    return ops.PReLU(x, per_channel(weight, x.rank) if x.rank > 1 else weight)


@extractor("aten.elu")
def elu(x: Value, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Value:
    return activations.elu(x, alpha, input_scale) * scale


@extractor("aten.celu")
def celu(x: Value, alpha: float = 1) -> Value:
    return activations.celu(x, alpha)


@extractor("aten.softplus")
def softplus(x: Value, beta: float = 1, threshold: float = 20) -> Value:
    x = accurate.at_least_f32(x)
    return ops.Select(x * beta > threshold, x, accurate.softplus(x * beta) / beta)


@extractor("aten.threshold")
def threshold_(x: Value, threshold: float, value: float) -> Value:
    return ops.Select(x <= threshold, value, x)


@extractor("aten.hardshrink")
def hardshrink(x: Value, lambd: float = 0.5) -> Value:
    return ops.Select(ops.Abs(x) <= lambd, 0, x)


@extractor("aten.softshrink")
def softshrink(x: Value, lambd: float = 0.5) -> Value:
    return x - hardtanh(x, -lambd, lambd)


@extractor("aten.rrelu")
def rrelu(x: Value, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = False) -> Value:
    refuse_training(training)
    return leaky_relu(x, (lower + upper) / 2)


@extractor("aten._safe_softmax")
def safe_softmax(x: Value, dim: int, node: SourceNode) -> Value:
    """A row that is masked all over gives zeros."""
    x = cast(x, result_type(node))
    is_masked = ops.ReduceLogicalAnd(ops.IsInf(x) & (x < 0), [dim], keep_dims=True)
    return ops.Select(is_masked, 0, softmax(x, dim, node))


@extractor("aten.glu")
def glu(x: Value, dim: int = -1) -> Value:
    value, gate = ops.Split(x, dim, num_splits=2)
    return value * ops.Sigmoid(gate)


@extractor("aten.softmax", "aten._softmax")
def softmax(x: Value, dim: int, node: SourceNode, half_to_float: bool = False) -> Value:
    return ops.Softmax(cast(x, result_type(node)), axis=dim)


@extractor("aten.log_softmax", "aten._log_softmax")
def log_softmax(x: Value, dim: int, node: SourceNode, half_to_float: bool = False) -> Value:
    return ops.LogSoftmax(cast(x, result_type(node)), axis=dim)


@extractor(
    "aten.dropout", "aten.alpha_dropout", "aten.feature_alpha_dropout", "aten.feature_dropout"
)
def dropout(x: Value, p: float, train: bool) -> Value:
    refuse_training(train and p != 0)
    return x
