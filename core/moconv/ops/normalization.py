"""Ops that scale elements by statistics of their neighbours."""

from moconv.graph import Shape, Value, op
from moconv.graph.dims import normal_axis, same
from moconv.ops.checks import known_axes, of_rank


@op(opset="opset8")
def Softmax(x: Value, *, axis: int) -> Shape:
    """exp(x) / sum(exp(x)) along an axis."""
    normal_axis(axis, x.rank)
    return x.shape


@op(opset="opset5")
def LogSoftmax(x: Value, *, axis: int) -> Shape:
    """The logarithm of Softmax."""
    normal_axis(axis, x.rank)
    return x.shape


@op(opset="opset6", fixed={"normalize_variance": True, "eps_mode": "INSIDE_SQRT"})
def MVN(x: Value, axes: Value, *, eps: float) -> Shape:
    """(x - mean) / sqrt(variance + eps), with the statistics taken over the axes."""
    known_axes(axes, x.rank)
    return x.shape


@op(opset="opset5", alike=slice(None))
def BatchNormInference(
    x: Value, scale: Value, bias: Value, mean: Value, variance: Value, *, epsilon: float
) -> Shape:
    """(x - mean) / sqrt(variance + epsilon) * scale + bias, by vectors along axis 1."""
    channels = x.dims[normal_axis(1, x.rank)]
    for vector in (scale, bias, mean, variance):
        (length,) = of_rank(vector, 1, "each parameter")
        channels = same(channels, length, "the numbers of channels and of parameters")
    return (x.dims[0], channels, *x.dims[2:])


@op(opset="opset1")
def LRN(x: Value, axes: Value, *, alpha: float, beta: float, bias: float, size: int) -> Shape:
    """x / (bias + alpha * the mean square over a window of `size` along the axes) ** beta."""
    known_axes(axes, x.rank)
    return x.shape
