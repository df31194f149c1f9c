"""Normalization layers, and the learned scale and shift that follow them."""

from collections.abc import Sequence

from moconv import ops
from moconv.errors import ConversionError
from moconv.graph import Value
from moconv.lowerings.basics import along, cast, full, shape_of


def layer_norm(x: Value, axes: Sequence[int], epsilon: float) -> Value:
    """(x - mean) / sqrt(variance + epsilon), with the statistics taken over the axes."""
    return ops.MVN(x, list(axes), eps=epsilon)


def group_norm(x: Value, groups: int, epsilon: float) -> Value:
    """`layer_norm` over each group of channels, together with the spatial axes."""
    channels = x.dims[1] if x.rank > 1 else 0
    if groups < 1 or channels == 0 or (isinstance(channels, int) and channels % groups):
        raise ConversionError(f"the channels of {x.describe()} do not divide into {groups} groups")
    grouped = ops.Reshape(x, [0, groups, -1], special_zero=True)
    return ops.Reshape(layer_norm(grouped, [2], epsilon), shape_of(x))


def rms_norm(x: Value, axes: Sequence[int], epsilon: float) -> Value:
    """x / sqrt(the mean square over the axes + epsilon)"""
    return x * (1 / ops.Sqrt(ops.ReduceMean(x**2, list(axes), keep_dims=True) + epsilon))


def l2_norm(x: Value, axes: Sequence[int], epsilon: float) -> Value:
    """x / sqrt(the sum of squares over the axes + epsilon)"""
    return x / ops.Sqrt(ops.ReduceSum(x * x, list(axes), keep_dims=True) + epsilon)


def batch_norm(
    x: Value, scale: Value | None, shift: Value | None, mean: Value, variance: Value, epsilon: float
) -> Value:
    """(x - mean) / sqrt(variance + epsilon) * scale + shift, by vectors along axis 1."""
    scale = full(shape_of(mean), 1, x.type) if scale is None else scale
    shift = full(shape_of(mean), 0, x.type) if shift is None else shift
    vectors = (cast(vector, x.type) for vector in (scale, shift, mean, variance))
    return ops.BatchNormInference(x, *vectors, epsilon=float(epsilon))


def scale_and_shift(x: Value, scale: Value | None, shift: Value | None, axis: int = -1) -> Value:
    """x * scale + shift, without the one that is None.

    Vectors lie along `axis`. By default, tensors of any rank broadcast as in numpy.
    """

    def lined_up(weights: Value) -> Value:
        weights = cast(weights, x.type)
        return weights if axis == -1 else along(weights, axis, x.rank)

    y = x if scale is None else x * lined_up(scale)
    return y if shift is None else y + lined_up(shift)


def local_response_norm(x: Value, size: int, alpha: float, beta: float, bias: float) -> Value:
    """x / (bias + alpha * the mean square over `size` neighbouring channels) ** beta."""
    if size < 1 or size % 2 == 0:
        raise ConversionError(f"a size of {size} is not supported: it must be odd")
    return ops.LRN(x, [1], alpha=alpha, beta=beta, bias=bias, size=size)
