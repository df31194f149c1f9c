"""Activation functions that take more than one standard op, or one with a convention."""

from math import isclose

from moconv import ops
from moconv.errors import ConversionError
from moconv.graph import Value
from moconv.lowerings.arithmetic import expm1

SELU_ALPHA = 1.6732632423543772
"""With `SELU_SCALE`, it keeps a mean of 0 and a variance of 1 from layer to layer."""
SELU_SCALE = 1.0507009873554805
"""The slope of SELU above 0."""


def relu6(x: Value) -> Value:
    """min(max(x, 0), 6)"""
    return ops.Clamp(x, min=0.0, max=6.0)


def leaky_relu(x: Value, slope: float) -> Value:
    """x where it is positive, and slope * x elsewhere."""
    return ops.PReLU(x, [float(slope)])


def elu(x: Value, alpha: float = 1, input_scale: float = 1) -> Value:
    """x where it is positive, and alpha * (exp(input_scale * x) - 1) elsewhere."""
    if input_scale == 1:
        return ops.Elu(x, alpha=float(alpha))
    return ops.Select(x > 0, x, alpha * expm1(x * input_scale))


def celu(x: Value, alpha: float = 1) -> Value:
    """x where it is positive, and alpha * (exp(x / alpha) - 1) elsewhere."""
    if alpha == 0:
        raise ConversionError("alpha must not be 0")
    return elu(x, alpha, input_scale=1 / alpha)


def selu(x: Value, alpha: float = SELU_ALPHA, scale: float = SELU_SCALE) -> Value:
    """scale * elu(x, alpha), by default with the constants that make it self-normalizing."""
    return elu(x, alpha) * scale


def swish(x: Value, beta: float = 1) -> Value:
    """x * sigmoid(beta * x), which is SiLU for a beta of 1."""
    return x * ops.Sigmoid(x if beta == 1 else x * beta)


def hard_sigmoid(x: Value, alpha: float = 1 / 6, beta: float = 0.5) -> Value:
    """alpha * x + beta, limited to [0, 1].

    The default is spelled relu6(x + 3) / 6, the form that runtimes know as one kernel.
    """
    if isclose(alpha, 1 / 6, rel_tol=1e-7) and beta == 0.5:
        return relu6(x + 3) / 6
    return ops.Clamp(x * alpha + beta, min=0.0, max=1.0)
